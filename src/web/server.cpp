// The only file that includes Beast, which is slow to compile.
#include "server.hpp"

#include <fmt/format.h>

#include "barkonce/system/asio.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/write.hpp>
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
using StringView = boost::beast::string_view;

constexpr std::size_t max_head_size = 32 << 10;
constexpr std::size_t max_body_size = 16 << 20;
constexpr Duration head_timeout = 10s;
constexpr Duration body_timeout = 60s;   // To send a body, or to read a response.
constexpr Duration idle_timeout = 6min;  // Longer than Prometheus keeps a connection, since it never retries.
constexpr Duration linger_timeout = 2s;

// Fills an HttpRequest directly, which spares each request a copy through Beast's own message type.
class Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    header_limit(max_head_size);
    body_limit(max_body_size);
  }

  HttpRequest request;
  std::size_t body_capacity = 0;  // The bytes of the body past this size are read and discarded.
  bool http_1_0 = false;

 private:
  void on_request_impl(http::verb, StringView method, StringView target, int version, Error&) override {
    const auto mark = std::min(target.find('?'), target.size());
    request.method = method;
    request.path = target.substr(0, mark);
    request.query = target.substr(std::min(mark + 1, target.size()));
    request.headers.reserve(8);
    http_1_0 = version < 11;
  }
  void on_field_impl(http::field, StringView name, StringView value, Error&) override {
    request.headers.emplace_back(name, value);
  }
  std::size_t on_body_impl(StringView bytes, Error&) override {
    request.body.append(bytes.data(), std::min(bytes.size(), body_capacity - request.body.size()));
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, StringView bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, StringView, int, Error&) override {}
  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, StringView, Error&) override {}
  void on_finish_impl(Error&) override {}
};

std::shared_ptr<asio::ssl::context> make_tls_context(const Listen& settings) {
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

// A response that is being written. Beast frames it; this class supplies the body one piece at a time.
class ResponseWriter {
 public:
  ResponseWriter(HttpResponse response, bool keep_alive, bool head_only) : response_(std::move(response)) {
    message_.result(response_.status);
    if (!response_.type.empty()) {
      message_.set(http::field::content_type, response_.type);
      message_.set("X-Content-Type-Options", "nosniff");
    }
    // Beast throws on a value of 64 KiB, and a client can choose the value of a redirect.
    for (const auto& [name, value] : response_.headers) message_.insert(name, value.substr(0, max_head_size));
    if (!response_.more && response_.status >= 200) message_.content_length(response_.body.size());
    if (response_.more) message_.chunked(keep_alive);  // Otherwise the end of the connection ends the body.
    if (!keep_alive) message_.keep_alive(false);
    serializer_.split(head_only);
    offer_body();
  }

  auto& serializer() { return serializer_; }
  bool done() { return serializer_.split() ? serializer_.is_header_done() : serializer_.is_done(); }

  void fetch_next_piece() {
    const auto piece = response_.more();
    if (!piece) response_.more = nullptr;
    response_.body = piece.value_or("");
    offer_body();
  }

 private:
  // An empty buffer must be null, or Beast writes it as the chunk that ends the body.
  void offer_body() {
    std::string& piece = response_.body;
    message_.body() = {piece.empty() ? nullptr : piece.data(), piece.size(), response_.more != nullptr};
  }

  HttpResponse response_;
  http::response<http::buffer_body> message_;
  http::response_serializer<http::buffer_body> serializer_{message_};
};

class Connection;

}  // namespace

// The listening socket and its connections. It lives until the last of their handlers has run.
struct Server::Impl : std::enable_shared_from_this<Impl> {
  Impl(Loop& on, Hooks given) : loop(on), hooks(std::move(given)), acceptor(on.context()) {}

  Error bind(const tcp::endpoint& endpoint);
  void accept();
  void evict_one();
  void expire();

  Loop& loop;
  Hooks hooks;
  tcp::acceptor acceptor;
  const std::size_t max_connections = std::min<std::size_t>(2048, descriptor_share());
  std::shared_ptr<asio::ssl::context> tls;
  std::set<Connection*> connections;  // The open ones.
  Loop::Handle accept_retry;
  Loop::Handle expiry_timer;
};

namespace {

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<Server::Impl> server, tcp::socket socket)
      : server_(std::move(server)), socket_(std::move(socket)) {
    server_->connections.insert(this);
  }
  Connection(const Connection&) = delete;
  ~Connection() { server_->connections.erase(this); }

  void start() {
    Error ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    enter(Phase::head, head_timeout);
    if (!server_->tls) return read();
    tls_.emplace(socket_, *server_->tls);
    tls_->async_handshake(asio::ssl::stream_base::server, then(&Connection::read));
  }

  void close() {
    Error ignored;
    socket_.close(ignored);
    server_->connections.erase(this);
  }

  // Closes the connection. A client in the middle of a request gets an error first, if that does not block.
  void abort(int status, const std::string& reason) {
    if (phase_ == Phase::head || phase_ == Phase::body) {
      const HttpResponse response = text_response(status, reason);
      server_->hooks.refused(parser_->request, response);
      if (Error ignored; !tls_)
        http::write(socket_, ResponseWriter(response, false, false).serializer(), ignored);
    }
    close();
  }

  Duration deadline() const { return deadline_; }
  // The lowest is evicted first: clients without the token before the others, and idle before busy.
  auto priority() const { return std::tuple(trusted_, phase_ != Phase::idle, deadline_); }

 private:
  enum class Phase { idle, head, body, responding, lingering };
  using Step = void (Connection::*)();

  void enter(Phase phase, Duration allowed) {
    phase_ = phase;
    deadline_ = steady_time() + allowed;
  }

  // The completion handler of every operation. Having one type keeps the compile time down.
  struct Handler {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(const Error& error, std::size_t size = 0) const {
      self->transferred_ = size;
      if (!self->socket_.is_open()) return;
      if (error == http::error::need_buffer) {
        self->writer_->fetch_next_piece();
      } else if (error) {
        return;
      }
      ((*self).*step)();
    }
  };
  Handler then(Step step) { return {shared_from_this(), step}; }

  void read() {
    const auto buffer =
        input_.prepare(phase_ == Phase::body || phase_ == Phase::lingering ? 64 << 10 : 4 << 10);
    tls_ ? tls_->async_read_some(buffer, then(&Connection::received))
         : socket_.async_read_some(buffer, then(&Connection::received));
  }

  void write() {
    if (!writer_->done()) {
      return tls_ ? http::async_write_some(*tls_, writer_->serializer(), then(&Connection::write))
                  : http::async_write_some(socket_, writer_->serializer(), then(&Connection::write));
    }
    writer_.reset();
    if (phase_ == Phase::body) return parse();  // The response was `100 Continue`.
    if (!stays_open()) return linger();
    parser_.emplace();
    head_size_ = 0;
    enter(Phase::idle, idle_timeout);
    parse();
  }

  void received() {
    if (phase_ == Phase::lingering) return read();
    input_.commit(transferred_);
    parse();
  }

  void parse() {
    while (input_.size() > 0) {
      if (phase_ == Phase::idle) enter(Phase::head, head_timeout);
      Error error;
      const std::size_t used = parser_->put(input_.data(), error);
      input_.consume(used);
      if (phase_ == Phase::head) head_size_ += used;
      const bool incomplete = error == http::error::need_more;
      if (error == http::error::header_limit || head_size_ + (incomplete ? input_.size() : 0) > max_head_size)
        return refuse(431, fmt::format("the request's head is over the limit of {} bytes\n", max_head_size));
      if (error == http::error::body_limit)
        return refuse(413, fmt::format("the request's body is over the limit of {} bytes\n", max_body_size));
      if (incomplete) break;
      if (error) return refuse(400, fmt::format("this is not HTTP/1.1: {}\n", error.message()));
      if (phase_ == Phase::head && parser_->is_header_done() && !admit()) return;
      if (parser_->is_done()) return handle();
    }
    read();
  }

  // Returns false if it has begun to write a refusal or `100 Continue`.
  bool admit() {
    try {
      parser_->body_capacity = server_->hooks.admit(parser_->request);
    } catch (HttpError& refusal) {
      respond(std::move(refusal.response));
      return false;
    }
    trusted_ = trusted_ || parser_->body_capacity > max_body_size;
    enter(Phase::body, body_timeout);
    if (parser_->is_done() || !same_ignoring_case(parser_->request.header("Expect"), "100-continue"))
      return true;
    writer_.emplace(HttpResponse{.status = 100}, true, true);
    write();
    return false;
  }

  void handle() {
    phase_ = Phase::responding;
    server_->hooks.handle(parser_->request, [self = shared_from_this()](HttpResponse response) {
      self->respond(std::move(response));
    });
  }

  void refuse(int status, std::string reason) {
    malformed_ = true;
    respond(text_response(status, std::move(reason)));
  }

  bool stays_open() const {
    return !malformed_ && parser_->is_done() && !parser_->http_1_0 && parser_->keep_alive();
  }

  void respond(HttpResponse response) {
    if (response.status >= 400 && socket_.is_open()) server_->hooks.refused(parser_->request, response);
    enter(Phase::responding, body_timeout);
    writer_.emplace(std::move(response), stays_open(), parser_->request.method == "HEAD");
    write();
  }

  // Closing with unread input would reset the connection, and the client might never see the response.
  void linger() {
    enter(Phase::lingering, linger_timeout);
    Error ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    read();
  }

  std::shared_ptr<Server::Impl> server_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer input_;
  std::optional<Parser> parser_{std::in_place};
  std::optional<ResponseWriter> writer_;
  Phase phase_ = Phase::head;
  Duration deadline_{};
  std::size_t transferred_ = 0;
  std::size_t head_size_ = 0;
  bool trusted_ = false;  // One of its requests was admitted with no limit on its body.
  bool malformed_ = false;
};

}  // namespace

Error Server::Impl::bind(const tcp::endpoint& endpoint) try {
  acceptor.close();
  acceptor = tcp::acceptor(loop.context(), endpoint);
  accept();
  return {};
} catch (const boost::system::system_error& error) {
  return error.code();
}

void Server::Impl::accept() {
  accept_retry.reset();
  acceptor.async_accept([this, alive = shared_from_this()](const Error& error, tcp::socket socket) {
    if (error == asio::error::operation_aborted || !acceptor.is_open()) return;
    if (error || connections.size() >= max_connections) evict_one();
    if (error) {
      accept_retry = loop.after(100ms, [this] { accept(); });  // Probably out of descriptors.
      return;
    }
    std::make_shared<Connection>(alive, std::move(socket))->start();
    if (!expiry_timer) expire();
    accept();
  });
}

// Refusing new connections instead would let slow clients lock everyone else out.
void Server::Impl::evict_one() {
  if (connections.empty()) return;
  std::ranges::min(connections, {}, &Connection::priority)
      ->abort(429, fmt::format("too many connections: the limit is {}\n", max_connections));
}

void Server::Impl::expire() {
  const Duration now = steady_time();
  for (Connection* connection : std::vector(connections.begin(), connections.end())) {
    if (connection->deadline() < now) connection->abort(408, "the request took too long to arrive\n");
  }
  expiry_timer = connections.empty() ? nullptr : loop.after(1s, [this] { expire(); });
}

Server::Server(Loop& loop, Hooks hooks) : impl_(std::make_shared<Impl>(loop, std::move(hooks))) {}

Server::~Server() {
  Error ignored;
  impl_->acceptor.close(ignored);
  impl_->accept_retry = impl_->expiry_timer = nullptr;
  while (!impl_->connections.empty()) (*impl_->connections.begin())->close();
}

void Server::listen(const Listen& settings) {
  auto tls = make_tls_context(settings);
  const tcp::endpoint wanted(asio::ip::make_address(settings.host), settings.port);
  Error was_closed;
  if (const auto before = impl_->acceptor.local_endpoint(was_closed); before != wanted) {
    // The old socket is closed first, since the two addresses may overlap.
    if (const Error error = impl_->bind(wanted)) {
      if (!was_closed) impl_->bind(before);
      throw CannotListen(fmt::format("cannot listen on {}: {}", settings.address(), error.message()));
    }
  }
  impl_->tls = std::move(tls);
}

void verify_tls(const Listen& listen) { make_tls_context(listen); }

}  // namespace barkonce::web
