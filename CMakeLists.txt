cmake_minimum_required(VERSION 3.25)
project(barkonce VERSION 0.1.0 LANGUAGES CXX)

option(BARKONCE_TESTS "Build the tests" OFF)
option(BARKONCE_FUZZ "Build the fuzzers; see tests/fuzz/run.sh" OFF)
option(BARKONCE_WERROR "Treat warnings as errors" OFF)
set(BARKONCE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/compiler.cmake)
include(cmake/embed.cmake)
include(cmake/libraries.cmake)

# A part is a folder of src/ and of include/barkonce/. It may use only the parts that it names.
function(barkonce_part name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC include)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

barkonce_part(model Boost::headers PkgConfig::lz4 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::re2 OpenSSL::Crypto date::date-tz)
barkonce_part(config model tomlplusplus::tomlplusplus)
barkonce_part(retry model)
barkonce_part(engine retry)
barkonce_part(detect model PkgConfig::vectorscan)
barkonce_part(channels config retry)
barkonce_part(delivery channels)
barkonce_part(system config Threads::Threads ${CMAKE_DL_LIBS})
barkonce_part(store engine delivery system SQLite::SQLite3)
barkonce_part(logs detect system ZLIB::ZLIB)
barkonce_part(checks config retry logs)
barkonce_part(jobs detect store)
barkonce_part(runtime checks store spdlog::spdlog)
barkonce_part(web runtime OpenSSL::SSL simdjson::simdjson)
barkonce_part(cli jobs web CLI11::CLI11)

target_compile_definitions(model PRIVATE OPENSSL_API_COMPAT=10101)
# See system/lazy.hpp.
target_include_directories(system SYSTEM PUBLIC ${CURL_INCLUDE_DIRS} ${systemd_INCLUDE_DIRS})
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
