#include "cause_rules.hpp"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>

namespace barkonce::detect {
namespace {
namespace known {

using enum CauseClass;
using enum Specificity;

constexpr Classification no_credit{permanent, Retry::account, decisive,
                                   "A restart will not help: the account is out of credit."};
constexpr Classification bad_key{permanent, Retry::account, decisive,
                                 "A restart will not help: the key or password was refused."};
constexpr Classification throttled{transient, Retry::transient, specific,
                                   "It is being rate-limited, and restarting quickly makes that worse."};
constexpr Classification upstream{transient, Retry::transient, specific,
                                  "A service that it calls is failing; that may pass by itself."};
constexpr Classification unreachable{transient, Retry::transient, specific,
                                     "Something that it connects to is down; that may pass by itself."};
constexpr Classification too_slow{transient, Retry::transient, specific,
                                  "Something timed out; that may pass by itself."};
constexpr Classification bad_setting{permanent, Retry::none, specific,
                                     "A restart will not help: fix its configuration."};
constexpr Classification no_program{permanent, Retry::none, specific,
                                    "A restart will not help: the program is missing or cannot be run."};
constexpr Classification no_permission{permanent, Retry::none, specific,
                                       "A restart will not help: it lacks a permission."};

constexpr Classification as(Specificity specificity, Classification classification) {
  classification.specificity = specificity;
  return classification;
}

struct Rule {
  Classification classification;
  const char* pattern;
};

// The first rule that matches a line classifies it. Letter case is ignored.
constexpr Rule rules[] = {
    {as(decisive, throttled), "openrouter_in_flight_budget"},
    {no_credit,
     R"(insufficient[ _-]?(credit|quota|balance|funds)|(out of|not enough|no remaining|requires more) credits?\b|)"
     R"(no credits? (left|remaining)|credit[ _]balance[ _](is too low|exhausted)|credits? (are |is )?(exhausted|depleted)|)"
     R"(exceeded your current quota|billing[ _](hard[ _]limit|error|not[ _]active)|payment[ _]?required|)"
     R"((usage|spend)_limit_(exceeded|reached)|(key|budget) limit exceeded|reached your specified|\barrearage\b|)"
     R"((subscription|trial|plan) (has |is )?(expired|ended|inactive)|unpaid invoice|(credits?|balance) (is |are )?(used up|too low)|)"
     R"(reason"?[=:] ?"?billing|余额不足|额度不足|额度(已)?用(尽|完)|欠费)"},
    {bad_key,
     R"((invalid|incorrect|wrong|bad|expired|revoked|missing|no)[ _-](x-)?(api|access|auth|bot|secret|license)[ _-]?(key|token)|)"
     R"((api|access|auth|bot|license)[ _-]?(key|token)( id)?[ _](is |was |has |has been )?(invalid|not valid|expired|revoked|disabled|rejected)|)"
     R"((invalid|bad|wrong|incorrect|no auth) (credentials|password|username|login)|invalid[_-](auth|grant|client|token)\b|)"
     R"(authentication[ _]?(failed|failure|error)|failed to authenticate|access denied for user|login failed for user|)"
     R"(\b(WRONGPASS|NOAUTH|ACCESS_REFUSED|TokenInvalid|InvalidToken|InvalidAccessKeyId|InvalidClientTokenId)\b|)"
     R"(\b(token|credentials?|password|licen[sc]e) (is |was |are |has |have )?(been )?(expired|revoked|rejected)|ExpiredToken|)"
     R"((api|access|auth|bot|secret)[ _-]?(key|token)\b.* (was|is|has been) (rejected|revoked|invalid|not valid)|bad user ?name or password|)"
     R"(refused: not authori[sz]ed|(unable to locate|could not load|no valid) credentials|DefaultCredentialsError|)"
     R"(account (is |was |has been )?(suspended|deactivated|disabled)|签名(验证失败|错误|无效)|(账号|账户)(已)?被?(禁用|停用|封禁)|)"
     R"(reason"?[=:] ?"?auth(_permanent)?["\s]|)"
     R"(SignatureDoesNotMatch|(improper|invalid) token (has been passed|was provided)|username and password not accepted|)"
     R"((密钥|令牌|凭证|token|key) ?(无效|已过期|已失效|错误|不正确)|无效的 ?(令牌|密钥|api)|(认证|鉴权|身份验证)失败|密码错误)"},
    {{resource, Retry::none, specific, "It ran out of memory: raise its limit or find the leak."},
     R"(out[ -]?of[ -]?memory|\bMemoryError|cannot allocate memory|\bENOMEM\b|bad_alloc|reached heap limit|)"
     R"(\boom[ _-]?kill|allowed memory size of|max-memory-restart|memory allocation (of \d+ bytes )?failed|)"
     R"((failed|unable) to allocate (memory|\d)|insufficient memory|NoMemoryError|GC overhead limit|memory limit (exceeded|reached)|)"
     R"(heap (limit|space) (exceeded|reached|exhausted)|memory exhausted|not enough memory|OOM command not allowed|内存耗尽|)"
     R"(systemd-oomd killed|内存不足|内存溢出|无法分配内存)"},
    {{resource, Retry::none, specific, "The disk is full: free some space."},
     R"(no space left|\bENOSPC\b|\bEDQUOT\b|disk (is )?full|disk quota exceeded|SQLITE_FULL|)"
     R"(MDB_MAP_FULL|disk usage (is |at )*100%|StorageFull|(file ?system|volume|partition|storage) is full|)"
     R"((not enough|insufficient|out of) (free )?(disk )?space|空间不足|磁盘已满|没有空间|kein Speicherplatz)"},
    {{resource, Retry::none, specific, "It ran out of files or threads: raise its limit or find the leak."},
     R"(too many open files|\bE[MN]FILE\b|(can't|cannot|unable to|failed to) (start|create) (a )?(new )?(native |OS )?thread|)"
     R"((no|out of) (free )?file descriptors|(open files?|file descriptor) limit (reached|exceeded)|(句柄|文件描述符)(已)?(耗尽|不足)|打开(的)?文件(数)?(过|太)多|)"
     R"((fork|pthread_create)\b.*resource temporarily unavailable|打开的文件过多)"},
    {{permanent, Retry::none, specific, "A restart will not help: a module or library is missing."},
     R"(no module named|ModuleNotFoundError|\bImportError|cannot find (module|package)|MODULE_NOT_FOUND|ERR_REQUIRE_ESM|)"
     R"(ClassNotFoundException|NoClassDefFoundError|UnsatisfiedLinkError|UnsupportedClassVersionError|NoSuchMethodError|)"
     R"(could not find or load main class|unable to access jarfile|cannot open shared object|error (while )?loading shared librar|)"
     R"(library not loaded|undefined symbol|version .GLIBC\S* not found|cannot load such file|can't locate \S+ in @INC|)"
     R"(GemNotFound|could not find gem|failed opening required|could not load file or assembly|)"
     R"((could not|cannot|failed to) (import module|find attribute)\b|\b(class|module|package) \S+ (was )?not found|could not find driver|)"
     R"(call to undefined function|must install or update \.NET|could not find a production build|\bLoadError\b|)"
     R"(compiled against a different Node|missing script|找不到模块|缺少依赖)"},
    {{permanent, Retry::none, specific, "A restart will not help: its code does not compile."},
     R"(SyntaxError: (invalid syntax|cannot use import|the requested module|unexpected (identifier|end of input|token \S+$))|)"
     R"(IndentationError|PHP Parse error)"},
    {bad_setting,
     R"((unrecogni[sz]ed|unknown|unexpected|unsupported|invalid) (config\w* )?(key|option|directive|setting|flag|arguments?:)|)"
     R"(flag provided but not defined|ImproperlyConfigured|configparser\.\w+Error|could not resolve placeholder|(?-i:KeyError: '[A-Z][A-Z0-9_]{2,}')|)"
     R"((?-i:\b[A-Z][A-Z0-9]*_[A-Z0-9_]+)\W{0,3} (is |was |must be )?(not set|unset|not defined|undefined|required|missing|empty)|)"
     R"((?-i:\b[A-Z][A-Z0-9]*_[A-Z0-9_]+)\W{0,3} must be (set|defined|provided)|(missing|please set):? \W?(?-i:[A-Z][A-Z0-9]*_[A-Z0-9_]+)|)"
     R"((env|environment) var\w*\b.*\b(not set|unset|not defined|not found|required|missing|empty|must be)|)"
     R"((missing|required|undefined) (required )?(env\b|environment var|config|setting|option|property)|unbound variable|)"
     R"(validation errors? for \w*(settings|config)|yaml[.:].*(error|line \d+)|YAMLException|toml\w*[.: ].*error|)"
     R"((?-i:key not found: "[A-Z][A-Z0-9_]+"|\b[A-Z][A-Z0-9_]{3,} must be (an?|one of|between) )|parameter (null or )?not set|)"
     R"(arguments? (are|is) required|required (arguments?|flags?)\b.* not (provided|set)|(unexpected|unknown) (argument|command) ["'`]|)"
     R"(invalid value \S+ for (flag|\W?-)|no such option|\btoml: line \d|ConnectionString property|(找不到|无效的?)配置项|)"
     R"(缺少.*(配置|环境变量)|(配置|环境变量).*(未设置|缺失|缺少)|未(设置|配置))"},
    {{transient, Retry::none, specific, "Its port is taken: find what else is listening there."},
     R"(address (is )?(already )?in use|EADDRINUSE|AddrInUse|port (\d+ )?(is|was) (already )?(in use|allocated)|)"
     R"(connection in use|port \d+ (is )?(already )?(bound|taken|busy)|端口.*占用|地址已(在|被)使用)"},
    {{transient, Retry::transient, specific, "A host name did not resolve: check DNS and the network."},
     R"(\bENOTFOUND\b|EAI_AGAIN|UnknownHostException|name resolution|name or service not known|no such host|gaierror|)"
     R"((could not|couldn't|cannot|unable to|failed to) (resolve|translate|lookup) (host|proxy|address|')|NXDOMAIN|SERVFAIL|)"
     R"(UnresolvedAddress|name does not resolve|no address associated|getaddrinfo(:| failed)|DNS ?(解析|查询)失败|)"
     R"(server misbehaving|nodename nor servname|host not found|dns (error|lookup failed)|NameResolutionError|域名解析|无法解析(主机|域名))"},
    {unreachable,
     R"(connection[ _]?(was )?(refused|reset|aborted)|\bECONN(REFUSED|RESET|ABORTED)\b|\bE(HOST|NET)UNREACH\b|\bEPIPE\b|broken pipe|)"
     R"((network|host) (is )?unreachable|no route to host|socket hang up|couldn't connect to server|empty reply from server|)"
     R"(connection (closed|terminated) unexpectedly|server closed the connection|remote end closed|communications link failure|)"
     R"(database system is (starting up|shutting down)|too many (connections|clients)|dial unix .*no such file|)"
     R"(NoBrokersAvailable|out of available brokers|no (healthy upstream|reachable servers|servers? available)|server has gone away|)"
     R"(ServerDisconnected|socket disconnected before|CONNECTION_FORCED|loading the dataset in memory|actively refused|连接(已)?(中断|断开)|)"
     R"(database is locked|curl: \((7|52|55|56)\)|连接(被)?(拒绝|重置)|拒绝连接|网络不可达|Verbindungsaufbau abgelehnt)"},
    {throttled,
     R"(too[ _]?many[ _]?requests|rate[ _-]?limit(ed\b|[ _]?(error|exceeded|reached|hit))|\bslow_?down\b|ThrottlingException|)"
     R"(flood control|retry[ _-]?after: |请求过于频繁|频率(超限|限制)|请求过多|限流)"},
    {upstream,
     R"(service[ _]?(is )?(temporarily )?unavailable|bad[ _]?gateway|internal[ _]?server[ _]?error|overloaded_error|"api_error"|)"
     R"((code = |StatusCode\.|\b14 )Unavailable|(server|service|model|engine) is (currently )?overloaded|服务(暂时)?不可用|(系统|服务器?)繁忙)"},
    {too_slow,
     R"(timed[ -]?out|\bE(SOCKET)?TIMEDOUT\b|timeout(error|exception)|deadline[ _]?exceeded|time-?out (of \S+ )?(exceeded|expired|reached)|)"
     R"((i/o|read|write|connect|connection|request|handshake|gateway|worker|watchdog|socket|query)[ _]?time-?out($|[^=\w: ]|: \D| [^\d=si])|)"
     R"(execution expired|timeout of .* elaps|(?-i:(::|\.)\w*Timeout(\)|$|: \D))|: timeout (\w+ing|on|during)\b|no (response|reply|answer)\b.* (within|after) \d|)"
     R"(timeout (after|while|waiting|was reached)|: timeout$|超时)"},
    {no_program,
     R"(command not found|\w: (\d+|line \d+|exec): .*: not found|exec format error|bad interpreter|is not executable|)"
     R"(can't find command|executable file not found|failed to locate executable|cannot execute|未找到命令)"},
    {no_permission,
     R"(permission[ _]?denied|\bEACCES\b|\bEPERM\b|operation not permitted|access (is )?denied|AccessDenied|PermissionError|)"
     R"(access to .* is denied|UnauthorizedAccessException|insufficient (permission|privilege)|must be run as root|)"
     R"(read-only file system|\bEROFS\b|readonly database|权限不(足|够)|没有权限|无权限|拒绝访问|Keine Berechtigung)"},
    {{permanent, Retry::none, specific, "A restart will not help: a file that it needs is missing."},
     R"(no such file|\bENOENT\b|FileNotFound|NoSuchFileException|\b(file|directory|script|path)\b.{0,80} (not found|does not exist|is missing)|)"
     R"(could not open input file|DirectoryNotFound|(cannot|could not|couldn.t) find (the )?(file|path|directory)|(目录|路径).*不存在|)"
     R"(unable to open database file|没有那个文件|文件.*不存在|找不到.*文件|Verzeichnis nicht gefunden)"},
    {{permanent, Retry::request, specific, "A restart will not help: what it asks for does not exist."},
     R"(model_not_found|model\b.{0,80} (not found|does not exist)|(database|role|relation|column) \S+ does not exist|unknown database)"},
    {{permanent, Retry::none, specific, "A restart will not help: a certificate was not accepted."},
     R"(certificate (has expired|verify failed|signed by unknown)|CERT_HAS_EXPIRED|self[- ]signed certificate|PKIX path)"},
    {as(vague, bad_setting),
     R"((invalid|bad|malformed|broken) config|config\w*( file)?( is)?:? (invalid|error|validation failed|test failed|not found)|)"
     R"(config\w*(error|exception)|(pars|load|read|validat)\w* config\w*: |)"
     R"((fail\w*|error|cannot|can't|could not|unable)\b.{0,30}\b(pars|load|read|validat|in\b)\w* (the )?config|)"
     R"(\.(ya?ml|toml|ini|conf|cfg|env)\b.*(syntax error|parse error|unexpected|did not find expected|invalid)|)"
     R"((config|settings)\w*\.json\b.*(unexpected|invalid|syntax)|(missing|unknown) field `|missing \S+ for \S+ environment|)"
     R"((error|fatal|exception|panic)\b.*(\benvironment variable|\benvvar\b|\w(url|uri|dsn|key|token|secret)\W? (is required|must be (set|provided)))|)"
     R"(config\w* (validation error|(key|value|option|field) \S+ (must|is (required|missing|invalid)))|invalid .* in \S+\.(ya?ml|toml|ini|conf|cfg|env)\b|)"
     R"(config\w* file .* test failed|配置(文件)?(错误|无效|有误|解析失败|格式))"},
    {as(vague, bad_key), R"(\bunauthori[sz]ed\b|\bunauthenticated\b|未授权)"},
    {as(vague, unreachable),
     R"((could not|couldn't|cannot|can't|unable to|failed to) (connect|reach)\b|connection (failed|lost)|)"
     R"(connection (was )?dropped|lost connection|SocketException|failed to open TCP|network ?error|网络(错误|异常)|)"
     R"(Connect(ion)?(Error|Exception)\b|无法连接|连接失败)"},
};

struct TraitPattern {
  bool LineTraits::*flag;
  const char* pattern;
};

constexpr TraitPattern trait_patterns[] = {
    {&LineTraits::failure,
     R"(error\b|exception\b|^[\w.]+\.(errors|exceptions)\.\w|\berr\b|fatal|panic|\bfail(ed|ure|s)?\b|\bcrit(ical)?\b|\bemerg\b|\bsevere\b|abort|cannot|can't|could not|)"
     R"(unable to|giving up|gave up|segmentation fault|assertion|"level": ?[56]0|错误|失败|异常|致命|无法|Fehler)"},
    {&LineTraits::fatal,
     R"(\bfatal\b|\bpanic(ked)?\b|\bcrit(ical)?\b|\bemerg\b|unhandled|uncaught|^exception in thread|^caused by|"level": ?60|)"
     R"(^[\w.$]*(error|exception)( \[\w+\])?:|致命)"},
    {&LineTraits::low_level,
     R"((?-i:^.{0,60}\b(INFO|DEBUG|TRACE|NOTICE|WARN|WARNING|INF|DBG|WRN)\b)|^.{0,60}[\[<](info|debug|notice|warn|warning)[\]>]|)"
     R"(^(\S+ ){0,3}(info|debug|notice|warn|\w*warning):|(level|lvl|severity|levelname)\x22?[=:] ?"?(info|debug|trace|notice|warn|[1-4]0\b)|)"
     R"(^[IW]\d{4} |\[(信息|警告|调试)\]|^(警告|信息))"},
    {&LineTraits::access_log,
     R"(^(\S+ ){0,2}(GET|POST|PUT|DELETE|HEAD|PATCH) /\S* \d{3}\b|HTTP/[\d.]+" \d{3} |)"
     R"(\b(msg|message)\x22?[=:] ?"(incoming |handled |http )?request( completed| handled| served)?\x22)"},
    {&LineTraits::harmless,
     R"(\boptional\b|using (the )?(default|built-in|cached)|falling back|\bignor(ed|ing)\b|continuing|, refreshing|non-?fatal|)"
     R"(\bskipping\b|(feature|reporting|tracing|metrics|telemetry) (is |are )?disabled|deprecat|使用默认|已忽略|跳过)"},
    {&LineTraits::bug,
     R"((?-i:\b(Type|Reference|Range|Attribute|Index|Key|Name|Value|ZeroDivision|Assertion|Recursion|UnboundLocal|Syntax|Indentation|)"
     R"(NoMethod|StackOverflow)Error\b)|(NullPointer|NullReference|OutOfBounds|ClassCast|Arithmetic)Exception|)"
     R"(panic: (runtime error|assignment|interface conv)|concurrent map|index out of (range|bounds)|assertion .*failed)"},
    {&LineTraits::chained, R"(^during handling of the above|^the above exception was the direct cause)"},
    {&LineTraits::progress,
     R"(\b(listening|serving|running) (on|at)\b|\b(re)?connected\b|\bready\b|\bsucceeded\b|\brecovered\b|\bstarted\b|)"
     R"(connection established|\bprocessed\b|已启动|已连接|成功)"},
    {&LineTraits::shutdown,
     R"(shut(ting)? ?down|\bexit(ing|ed)?\b|\bstopp(ing|ed)\b|\bclos(ing|ed)\b|clean(ing)? ?up|terminat|^npm (ERR!|error)|ELIFECYCLE|)"
     R"(^Node\.js v\d|^SystemExit|^Traceback \(most|^note: run with|command failed|退出|关闭|停止)"},
    {&LineTraits::hint, R"(\b(is the|make sure|ensure|verify|please|identify and|did you|not)\b|\?$)"},
    {&LineTraits::frame,
     R"(^\s*at \S.*(\)( \{|\s~?\[.*\])?|:\d+( \{)?|<anonymous>)$|^\s*File ".*", line \d+|^\s*[\^~]+\s*$|^\s*\.\.\. \d+ |)"
     R"(^\s+--?[a-z][\w-]*([ ,=]|$)|^\s.*\(default:? [^()]*\)$|)"
     R"(^created by |^\s*\d+: +(0x|\w+::)|^\s*(throw|raise) |^goroutine \d+ |^\s*\S+\.go:\d+|^[\w./*()-]+\((0x|\{0x|\.\.\.|\)$)|^\s*from \S+:\d+:in |^#\d+ |^\s*$)"},
    {&LineTraits::detail, R"(^\s+"?[\w-]+"?: )"},
};

// A number is a status only beside a word that makes it one, and "response 500 ms" is none.
constexpr const char* status_pattern =
    R"((?:\bHTTP(?:/[\d.]+)?(?:[ _]?(?:error|status|response|code|exception))*|\b(?:status|response|error|err)[ _]?code|)"
    R"(returned error|状态码|错误码)(?:：|[ :=("'\\]){1,5}([45]\d\d)(?:$|[^\w.:]|[.:](?:\D|$))|)"
    R"((?:\bstatus(?: of)?|\b(?:responded|replied|answered)(?: with)?|\bresponse|\bcode\\?["']?[:=])[ :=("'\\]{0,5}([45]\d\d))"
    R"((?:$|[^\w.: ]|[.:](?:\D|$)| (?:(?-i:[^a-z])|\w+=|(?:from|for|on|when|while|after|at|and|with|in|status|error|calling)\b))|)"
    R"((?:error|exception|exhausted|failed|returned|返回|\bgot):? [(\[]?([45]\d\d)(?:$|，|[)\]]|[:,.]\D|\.$| [-{(]| (?-i:[A-Z][a-z])| status code| from\b)|)"
    R"((?:^|[^\w.:/]|[a-z]:)([45]\d\d)[ :,(-]+(?:client error|server error|bad request|unauthori[sz]ed|payment required|forbidden|)"
    R"((?-i:Not Found)|method not allowed|request time|unprocessable|too many requests|internal server|bad gateway|service (?:temp|unav)|gateway time))";

Classification classify_status(int code) {
  if (code == 402) return as(status, no_credit);
  if (code == 401) return as(status, bad_key);
  if (code == 429) return as(status, throttled);
  if (code == 408) return as(status, too_slow);
  if (code >= 500) return as(status, upstream);
  if (code == 403)
    return {permanent, Retry::request, status, "A restart will not help: access was forbidden."};
  return {unknown, Retry::request, status, "Its request was refused, and the same request will be again."};
}

// The patterns match bytes, because output need not be valid UTF-8.
RE2::Options options() {
  RE2::Options made(RE2::Latin1);
  made.set_case_sensitive(false);
  return made;
}

template <class Row, std::size_t size>
RE2::Set compiled(const Row (&rows)[size]) {
  RE2::Set set(options(), RE2::UNANCHORED);
  for (const auto& row : rows) set.Add(row.pattern, nullptr);
  set.Compile();
  return set;
}

std::optional<int> http_status(std::string_view line) {
  static const RE2 pattern(status_pattern, options());
  static const RE2 row_count(R"(expected \d+ [a-z]+s\b)", options());  // "expected 9 rows, got 402"
  std::array<std::string, 4> found;
  if (!RE2::PartialMatch(line, pattern, &found[0], &found[1], &found[2], &found[3])) return std::nullopt;
  if (!found[2].empty() && RE2::PartialMatch(line, row_count)) return std::nullopt;
  return std::stoi(found[0] + found[1] + found[2] + found[3]);
}

std::optional<Classification> classify_text(std::string_view line) {
  static const RE2::Set set = compiled(rules);
  std::optional<Classification> by_words;
  if (std::vector<int> found; set.Match(line, &found))
    by_words = rules[std::ranges::min(found)].classification;
  if (by_words && by_words->specificity == decisive) return by_words;
  const auto code = http_status(line);
  if (!code) return by_words;
  auto classification = classify_status(*code);
  if (classification.kind == unknown && by_words && by_words->kind == permanent) {
    classification.kind = permanent;
    classification.advice = by_words->advice;
  }
  return classification;
}

}  // namespace known
}  // namespace

LineTraits classify_line(std::string_view line) {
  static const RE2::Set set = known::compiled(known::trait_patterns);
  LineTraits traits;
  std::vector<int> found;
  set.Match(line, &found);
  for (const int index : found) traits.*known::trait_patterns[index].flag = true;
  traits.low_level |= traits.access_log && (!traits.failure || line.find(" HTTP/") != std::string_view::npos);
  // A status that the program returned to a client is not the cause of its exit.
  if (!traits.frame && (!traits.access_log || !traits.low_level))
    traits.classification = known::classify_text(line);
  return traits;
}

std::optional<Classification> classify_exit(int code) {
  constexpr int ex_config = 78;
  // systemd's codes for a working directory, program, output, group, user or namespace that it cannot set up.
  if (code == ex_config || code == 200 || code == 209 || code == 216 || code == 217 || code == 226)
    return known::bad_setting;
  if (code == 126 || code == 127 || code == 203) return known::no_program;
  return std::nullopt;
}

}  // namespace barkonce::detect
