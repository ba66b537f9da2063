#include "../../../src/checks/threshold.hpp"

#include <catch2/catch.hpp>

#include "barkonce/config/document.hpp"

using namespace barkonce;

TEST_CASE("a level is reached past its limit, and left only beyond the hysteresis") {
  const Threshold high{.warning = 90, .critical = 95, .hysteresis = 2};
  CHECK(high.level(90, Level::ok) == Level::ok);
  CHECK(high.level(94, Level::ok) == Level::warning);
  CHECK(high.level(94, Level::warning) == Level::warning);
  CHECK(high.level(94, Level::critical) == Level::critical);
  CHECK(high.level(89, Level::critical) == Level::warning);
  CHECK(high.level(88, Level::critical) == Level::ok);

  const Threshold low{.side = Threshold::Side::below, .critical = 10, .hysteresis = 2};
  CHECK(low.level(9, Level::ok) == Level::critical);
  CHECK(low.level(11, Level::ok) == Level::ok);
  CHECK(low.level(11, Level::critical) == Level::critical);
}

TEST_CASE("levels are saved only when they change, and hold after a restart") {
  const Threshold threshold{.warning = 90, .hysteresis = 2};
  ThresholdState state;
  CHECK(state.evaluate("disk", threshold, 89, format_percentage).text == "89%");
  CHECK_FALSE(state.take_checkpoint());
  CHECK(state.evaluate("disk", threshold, 93, format_percentage).text == "93%, above 90%");
  CHECK(state.take_checkpoint() == "?disk\n");
  CHECK_FALSE(state.take_checkpoint());

  ThresholdState restarted;
  restarted.restore("?disk\n");
  CHECK(restarted.evaluate("disk", threshold, 89, format_percentage).text == "89%, not yet back to 88%");
  CHECK(restarted.evaluate("disk", threshold, 80, format_percentage).level == Level::ok);
  CHECK(restarted.take_checkpoint() == "");
}

TEST_CASE("sizes are decimal with B and binary without, and one level drops the other's default") {
  const config::Document document("a = '2kB'\nb = '2k'\nc = '1.5 MiB'\nd = 'big'\ncritical = '80%'",
                                  "test.toml", config::Secrets::required);
  const auto root = document.root();
  CHECK(read_size(root, "a") == 2000);
  CHECK(read_size(root, "b") == 2048);
  CHECK(read_size(root, "c") == 1.5 * 1024 * 1024);
  CHECK_FALSE(read_size(root, "d"));
  const auto threshold = read_percentages(root, {.warning = 90, .critical = 95});
  CHECK(threshold.critical == 80);
  CHECK_FALSE(threshold.warning);
  CHECK(document.finish().size() == 1);
}
