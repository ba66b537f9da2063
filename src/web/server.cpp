// The only file that includes Beast, which is slow to compile.
#include "server.hpp"

#include <fmt/format.h>

#include "barkonce/system/asio.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <set>

#include "barkonce/config/document.hpp"
#include "barkonce/system/shortage.hpp"
#include "barkonce/web/listener.hpp"

namespace barkonce::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Error = boost::system::error_code;
using Text = boost::beast::string_view;

constexpr std::size_t longest_head = 32 << 10;
constexpr std::size_t longest_body = 16 << 20;
constexpr Duration head_time = 10s;
constexpr Duration body_time = 60s;   // To send a body, or to read a response.
constexpr Duration idle_time = 6min;  // Longer than Prometheus keeps a connection, since it never retries.
constexpr Duration parting_time = 2s;

class Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    header_limit(longest_head);
    body_limit(longest_body);
  }

  HttpRequest request;
  std::size_t kept = 0;
  bool ancient = false;  // HTTP/1.0.

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, Error&) override {
    const auto mark = std::min(target.find('?'), target.size());
    request.method = method;
    request.path = target.substr(0, mark);
    request.query = target.substr(std::min(mark + 1, target.size()));
    request.headers.reserve(8);
    ancient = version < 11;
  }
  void on_field_impl(http::field, Text name, Text value, Error&) override {
    request.headers.emplace_back(name, value);
  }
  std::size_t on_body_impl(Text bytes, Error&) override {
    request.body.append(bytes.data(), std::min(bytes.size(), kept - request.body.size()));
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, Text, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  void on_finish_impl(Error&) override {}
};

std::shared_ptr<asio::ssl::context> tls_for(const Listen& settings) {
  if (settings.certificate.empty()) return nullptr;
  auto tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  Error error;
  tls->use_certificate_chain(asio::buffer(settings.certificate), error);
  if (!error) tls->use_private_key(asio::buffer(settings.key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(tls->native_handle()) != 1) {
    throw config::Invalid("[listen]: the TLS certificate and key cannot be used: " +
                          (error ? error.message() : "they do not belong together"));
  }
  return tls;
}

std::string head_of(const HttpResponse& response) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                  std::string_view(http::obsolete_reason(http::int_to_status(response.status))));
  if (!response.type.empty())
    head += fmt::format("Content-Type: {}\r\nX-Content-Type-Options: nosniff\r\n", response.type);
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  if (!response.more) head += fmt::format("Content-Length: {}\r\n", response.body.size());
  return head;
}

class Connection;

}  // namespace

struct Server::Hub : std::enable_shared_from_this<Hub> {
  Hub(Loop& on, Hooks given) : loop(on), hooks(std::move(given)), acceptor(on.context()) {}

  Error bind(const tcp::endpoint& endpoint);
  void accept();
  void make_room();
  void sweep();

  Loop& loop;
  Hooks hooks;
  tcp::acceptor acceptor;
  const std::size_t most_connections = std::min<std::size_t>(2048, descriptor_share());
  std::shared_ptr<asio::ssl::context> tls;
  std::set<Connection*> connections;  // The open ones.
  Loop::Handle pause;
  Loop::Handle sweeper;
};

namespace {

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<Server::Hub> hub, tcp::socket socket)
      : hub_(std::move(hub)), socket_(std::move(socket)) {
    hub_->connections.insert(this);
  }
  Connection(const Connection&) = delete;
  ~Connection() { hub_->connections.erase(this); }

  void start() {
    Error ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    enter(Phase::head, head_time);
    if (!hub_->tls) return read();
    tls_.emplace(socket_, *hub_->tls);
    tls_->async_handshake(asio::ssl::stream_base::server, then(&Connection::read));
  }

  void close() {
    Error ignored;
    socket_.close(ignored);
    hub_->connections.erase(this);
  }

  // A client that is part of the way through a request is told why, if that takes no waiting.
  void cut_off(int status, const std::string& why) {
    if (phase_ == Phase::head || phase_ == Phase::body) {
      const HttpResponse response = text_response(status, why);
      hub_->hooks.refused(parser_->request, response);
      Error ignored;
      if (!tls_)
        socket_.send(asio::buffer(head_of(response) + "Connection: close\r\n\r\n" + why), 0, ignored);
    }
    close();
  }

  Duration deadline() const { return deadline_; }
  // The least is the first to go: strangers before clients that were admitted, and idle before busy.
  auto worth() const { return std::tuple(admitted_, phase_ != Phase::idle, deadline_); }

 private:
  enum class Phase { idle, head, body, answering, parting };
  using Step = void (Connection::*)();

  void enter(Phase phase, Duration allowed) {
    phase_ = phase;
    deadline_ = steady_time() + allowed;
  }

  // Every operation ends in this one type, which keeps the compiler's work small.
  struct Next {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(const Error& error, std::size_t moved = 0) const {
      self->moved_ = moved;
      if (!error && self->socket_.is_open()) ((*self).*step)();
    }
  };
  Next then(Step step) { return {shared_from_this(), step}; }

  void read() {
    const auto room = input_.prepare(phase_ == Phase::body || phase_ == Phase::parting ? 64 << 10 : 4 << 10);
    tls_ ? tls_->async_read_some(room, then(&Connection::received))
         : socket_.async_read_some(room, then(&Connection::received));
  }

  void write(Step step) {
    const asio::const_buffer bytes = asio::buffer(output_);
    tls_ ? asio::async_write(*tls_, bytes, then(step)) : asio::async_write(socket_, bytes, then(step));
  }

  void received() {
    if (phase_ == Phase::parting) return read();
    input_.commit(moved_);
    parse();
  }

  void parse() {
    while (input_.size() > 0) {
      if (phase_ == Phase::idle) enter(Phase::head, head_time);
      Error error;
      const std::size_t used = parser_->put(input_.data(), error);
      input_.consume(used);
      if (phase_ == Phase::head) head_size_ += used;
      const bool starved = error == http::error::need_more;
      if (error == http::error::header_limit || head_size_ + (starved ? input_.size() : 0) > longest_head)
        return refuse(431, fmt::format("the request's head is over the limit of {} bytes\n", longest_head));
      if (error == http::error::body_limit)
        return refuse(413, fmt::format("the request's body is over the limit of {} bytes\n", longest_body));
      if (starved) break;
      if (error) return refuse(400, fmt::format("this is not HTTP/1.1: {}\n", error.message()));
      if (phase_ == Phase::head && parser_->is_header_done() && !admit()) return;
      if (parser_->is_done()) return handle();
    }
    read();
  }

  // False if something has to be written first.
  bool admit() {
    try {
      parser_->kept = hub_->hooks.admit(parser_->request);
    } catch (Refusal& refusal) {
      respond(std::move(refusal.response));
      return false;
    }
    admitted_ = admitted_ || parser_->kept > longest_body;
    enter(Phase::body, body_time);
    if (parser_->is_done() || !same_ignoring_case(parser_->request.header("Expect"), "100-continue"))
      return true;
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    write(&Connection::parse);
    return false;
  }

  void handle() {
    phase_ = Phase::answering;
    hub_->hooks.handle(parser_->request, [self = shared_from_this()](HttpResponse response) {
      self->respond(std::move(response));
    });
  }

  void refuse(int status, std::string why) {
    broken_ = true;
    respond(text_response(status, std::move(why)));
  }

  bool stays_open() const {
    return !broken_ && parser_->is_done() && !parser_->ancient && parser_->keep_alive();
  }

  void respond(HttpResponse response) {
    if (response.status >= 400 && socket_.is_open()) hub_->hooks.refused(parser_->request, response);
    enter(Phase::answering, body_time);
    output_ = head_of(response);
    chunked_ = response.more && stays_open();
    output_ += chunked_       ? "Transfer-Encoding: chunked\r\n\r\n"
               : stays_open() ? "\r\n"
                              : "Connection: close\r\n\r\n";
    if (parser_->request.method != "HEAD") {
      more_ = std::move(response.more);
      append(response.body);
    }
    write(&Connection::written);
  }

  void append(const std::string& piece) {
    if (!piece.empty()) output_ += chunked_ ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : piece;
  }

  void written() {
    std::string().swap(output_);
    if (more_) {
      const auto piece = more_();
      if (piece) append(*piece);
      if (!piece) more_ = nullptr;
      if (!piece && chunked_) output_ = "0\r\n\r\n";
      return write(&Connection::written);
    }
    if (!stays_open()) return part();
    parser_.emplace();
    head_size_ = 0;
    enter(Phase::idle, idle_time);
    parse();
  }

  // Closing on unread input would reset the connection, and the client might never see our answer.
  void part() {
    enter(Phase::parting, parting_time);
    Error ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    read();
  }

  std::shared_ptr<Server::Hub> hub_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer input_;
  std::optional<Parser> parser_{std::in_place};
  std::string output_;
  decltype(HttpResponse::more) more_;
  Phase phase_ = Phase::head;
  Duration deadline_{};
  std::size_t moved_ = 0;
  std::size_t head_size_ = 0;
  bool admitted_ = false;  // Once, with no cap on its body.
  bool broken_ = false;
  bool chunked_ = false;
};

}  // namespace

Error Server::Hub::bind(const tcp::endpoint& endpoint) {
  Error error;
  acceptor.close(error);
  acceptor.open(endpoint.protocol(), error);
  if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
  if (!error) acceptor.bind(endpoint, error);
  if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
  if (Error ignored; error) acceptor.close(ignored);
  if (!error) accept();
  return error;
}

void Server::Hub::accept() {
  pause.reset();
  acceptor.async_accept([this, alive = shared_from_this()](const Error& error, tcp::socket socket) {
    if (error == asio::error::operation_aborted || !acceptor.is_open()) return;
    if (error || connections.size() >= most_connections) make_room();
    if (error) {
      pause = loop.after(100ms, [this] { accept(); });  // Probably out of descriptors.
      return;
    }
    std::make_shared<Connection>(alive, std::move(socket))->start();
    if (!sweeper) sweep();
    accept();
  });
}

// Turning newcomers away would let slow clients lock everyone else out.
void Server::Hub::make_room() {
  if (connections.empty()) return;
  std::ranges::min(connections, {}, &Connection::worth)
      ->cut_off(429, fmt::format("too many connections: the limit is {}\n", most_connections));
}

void Server::Hub::sweep() {
  const Duration now = steady_time();
  for (Connection* connection : std::vector(connections.begin(), connections.end())) {
    if (connection->deadline() < now) connection->cut_off(408, "the request took too long to arrive\n");
  }
  sweeper = connections.empty() ? nullptr : loop.after(1s, [this] { sweep(); });
}

Server::Server(Loop& loop, Hooks hooks) : hub_(std::make_shared<Hub>(loop, std::move(hooks))) {}

Server::~Server() {
  Error ignored;
  hub_->acceptor.close(ignored);
  hub_->pause = hub_->sweeper = nullptr;
  while (!hub_->connections.empty()) (*hub_->connections.begin())->close();
}

void Server::listen(const Listen& settings) {
  auto tls = tls_for(settings);
  const tcp::endpoint wanted(asio::ip::make_address(settings.host), settings.port);
  Error was_closed;
  if (const auto before = hub_->acceptor.local_endpoint(was_closed); before != wanted) {
    // The old socket goes first, since the two addresses may overlap.
    if (const Error error = hub_->bind(wanted)) {
      if (!was_closed) hub_->bind(before);
      throw CannotListen(fmt::format("cannot listen on {}: {}", settings.address(), error.message()));
    }
  }
  hub_->tls = std::move(tls);
}

void verify_tls(const Listen& listen) { tls_for(listen); }

}  // namespace barkonce::web
