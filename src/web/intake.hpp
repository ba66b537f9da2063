#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "http.hpp"
#include "posted.hpp"

namespace barkonce::web {

// POST /api/v2/alerts. A change is answered once it is on disk, and a mere repeat at once.
class Intake {
 public:
  void post(const Call& call);

 private:
  struct Post;
  void hear_from_host(Post& post, const HttpRequest& request);
  void take(Post& post, const PostedAlert& posted);
  bool repeats(Post& post, const Alert* known, const PostedAlert& posted) const;
  void answer(const Call& call, Post& post);

  AlertReader reader_;
  std::string key_;
  // Alerts with a change that is not on disk yet, and how many changes. A repeat has to wait for it as well.
  boost::unordered_flat_map<const Alert*, int> unstored_;
  std::vector<const Alert*> refused_;  // Those of them that were answered with 503.
};

}  // namespace barkonce::web
