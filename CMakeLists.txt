cmake_minimum_required(VERSION 3.25)
project(barkonce VERSION 0.1.0 LANGUAGES CXX)

option(BARKONCE_TESTS "Build the tests" OFF)
option(BARKONCE_FUZZ "Build the fuzzers; see tests/fuzz/run.sh" OFF)
option(BARKONCE_WERROR "Treat warnings as errors" OFF)
set(BARKONCE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/embed.cmake)
include(cmake/libraries.cmake)
include(cmake/parts.cmake)

# Each part may use only parts above it.
barkonce_part(model LIBRARIES Boost::headers fmt::fmt nlohmann_json::nlohmann_json PkgConfig::re2 OpenSSL::Crypto date::date-tz)
barkonce_part(system USES model LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
barkonce_part(config USES model system LIBRARIES tomlplusplus::tomlplusplus)
barkonce_part(retry USES model)
barkonce_part(engine USES model retry)
barkonce_part(detect USES model LIBRARIES PkgConfig::vectorscan)
barkonce_part(channels USES model config retry)
barkonce_part(delivery USES model retry channels)
barkonce_part(store USES model system retry engine delivery LIBRARIES SQLite::SQLite3)
barkonce_part(logs USES model system detect LIBRARIES ZLIB::ZLIB)
barkonce_part(checks USES model system config retry detect logs LIBRARIES spdlog::spdlog)
barkonce_part(jobs USES model system retry detect store)
barkonce_part(runtime USES model system config engine channels delivery store checks LIBRARIES spdlog::spdlog)
barkonce_part(web USES model system config engine store runtime LIBRARIES spdlog::spdlog OpenSSL::SSL simdjson::simdjson)
barkonce_part(cli USES model system config engine detect store logs checks jobs runtime web LIBRARIES spdlog::spdlog CLI11::CLI11)

target_compile_definitions(model PRIVATE OPENSSL_API_COMPAT=10101)
# See system/lazy.hpp.
target_include_directories(system SYSTEM PUBLIC ${CURL_INCLUDE_DIRS} ${systemd_INCLUDE_DIRS})
target_include_directories(logs SYSTEM PRIVATE ${LibArchive_INCLUDE_DIRS})
target_link_options(system INTERFACE LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)
barkonce_embed(web src/web/page/files)

add_executable(barkonce src/main.cpp)
target_link_libraries(barkonce PRIVATE cli)
include(cmake/install.cmake)

if(BARKONCE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(BARKONCE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
