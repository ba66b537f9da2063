find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
# Debian's own Python, since that is the one that its pytest package serves.
find_program(PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH REQUIRED)

add_library(unit_main STATIC unit/main.cpp)
target_link_libraries(unit_main PUBLIC Catch2::Catch2)

# unit/PART/ holds the tests of that part, and links to it alone.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
list(FILTER folders EXCLUDE REGEX "\\.[ch]pp$")
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME part)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${part} ${sources})
  target_link_libraries(test_${part} PRIVATE ${part} unit_main rapidcheck)
  target_compile_definitions(test_${part} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
  target_include_directories(test_${part} PRIVATE ${PROJECT_SOURCE_DIR}/src/${part})
  target_compile_options(test_${part} PRIVATE -O0)
  add_test(NAME unit.${part} COMMAND test_${part})
endforeach()

file(GLOB stories CONFIGURE_DEPENDS e2e/test_*.py)
foreach(story IN LISTS stories)
  cmake_path(GET story STEM name)
  string(REPLACE test_ e2e. name ${name})
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m pytest -q ${story})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT BARKONCE=$<TARGET_FILE:barkonce>)
endforeach()
