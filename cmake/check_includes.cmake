# usage: cmake -DROOT=CHECKOUT -DPART=NAME -DUSES=PARTS -DLIBRARIES=TARGETS -P check_includes.cmake
cmake_minimum_required(VERSION 3.25)

# A library with state of its own may be included only by a part that names it.
set(guarded_headers spdlog sqlite3)
string(TOLOWER "${LIBRARIES}" libraries)

file(GLOB_RECURSE files ${ROOT}/src/${PART}/*.[ch]pp ${ROOT}/include/barkonce/${PART}/*.hpp)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(STRINGS ${file} lines REGEX "^[ \t]*#[ \t]*include")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^[^<\"]*[<\"]([^>\"]*).*" "\\1" header "${line}")
    # A header beside the file is judged by where it really is, so `../` is no way around the rule.
    set(path ${folder}/${header})
    if(NOT EXISTS ${path})
      set(path ${ROOT}/include/${header})
    endif()
    cmake_path(NORMAL_PATH path)
    cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${ROOT})
    string(REGEX MATCH "^[a-z0-9]+" library "${header}")

    if(path MATCHES "^src/([^/]+)/" AND NOT CMAKE_MATCH_1 STREQUAL PART)
      message(SEND_ERROR "${file} includes ${header}, which is private to ${CMAKE_MATCH_1}.")
    elseif(path MATCHES "^include/barkonce/([^/]+)/" AND NOT CMAKE_MATCH_1 STREQUAL PART
           AND NOT CMAKE_MATCH_1 IN_LIST USES)
      message(SEND_ERROR "${file} includes ${header}, but ${PART} may not use ${CMAKE_MATCH_1}. See CMakeLists.txt.")
    elseif(library IN_LIST guarded_headers AND NOT libraries MATCHES "${library}")
      message(SEND_ERROR "${file} includes ${header}, but ${PART} does not link ${library}. See CMakeLists.txt.")
    endif()
  endforeach()
endforeach()
