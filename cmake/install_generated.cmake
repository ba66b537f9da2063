# Run by `cmake --install`, with `built` naming the binary.
cmake_minimum_required(VERSION 3.25)

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")

# It writes in place, so that `sudo cmake --install` leaves nothing of root's in the build folder.
function(install_text path text)
  set(file "$ENV{DESTDIR}${prefix}/${path}")
  message(STATUS "Installing: ${file}")
  file(WRITE "${file}" "${text}")
  file(CHMOD "${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set_property(GLOBAL APPEND PROPERTY generated "${prefix}/${path}")
endfunction()

function(install_printed path what)
  execute_process(COMMAND "${built}" generate ${what} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  install_text("${path}" "${text}")
endfunction()

# The services get the lines of the files that follow `target`.
function(install_units folder target)
  set(sources "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../packaging/systemd")
  string(REPLACE % %% program "${prefix}/bin/barkonce")
  foreach(part IN LISTS ARGN)
    file(READ "${sources}/${part}" text)
    string(APPEND shared "${text}")
  endforeach()
  foreach(source barkonce.service.in barkonce-once.service.in barkonce-once.timer)
    file(READ "${sources}/${source}" text)
    string(CONFIGURE "${text}" text @ONLY)
    string(REPLACE .in "" unit ${source})
    install_text("${folder}/${unit}" "${text}")
  endforeach()
endfunction()

install_printed(share/man/man1/barkonce.1 man)
install_printed(share/bash-completion/completions/barkonce bash)
install_printed(share/fish/vendor_completions.d/barkonce.fish fish)
install_printed(share/zsh/site-functions/_barkonce zsh)
install_units(lib/systemd/system multi-user.target any.conf system.conf)
install_units(share/systemd/user default.target any.conf)

get_property(generated GLOBAL PROPERTY generated)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${generated})
