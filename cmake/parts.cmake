# A part is a folder of src/ and of include/barkonce/, and a static library. The build fails if one of its files
# includes a header of a part that USES does not name, or a private header of any other part.
function(barkonce_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS src/${name}/*.[ch]pp include/barkonce/${name}/*.hpp)
  set(check ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(
    OUTPUT ${name}.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DPART=${name} "-DUSES=${part_USES}"
            "-DLIBRARIES=${part_LIBRARIES}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    DEPENDS ${files} ${check}
    COMMENT "Checking the includes of ${name}"
    VERBATIM)
  add_library(${name} STATIC ${files} ${name}.checked)
  target_include_directories(${name} PUBLIC include)
  target_link_libraries(${name} PUBLIC ${part_USES} ${part_LIBRARIES})
endfunction()
