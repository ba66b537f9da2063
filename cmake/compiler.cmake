if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_compile_definitions(BARKONCE_VERSION="${PROJECT_VERSION}")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 reports overlaps inside std::string that cannot happen (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
add_compile_options(-ffunction-sections)
add_link_options(LINKER:--gc-sections)
if(BARKONCE_WERROR)
  add_compile_options(-Werror)
endif()
if(BARKONCE_SANITIZE)
  add_compile_options(-fsanitize=${BARKONCE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check opens a pipe to probe memory, so it reports false errors in the tests that use up all descriptors.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${BARKONCE_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Most of the time goes on the libraries' headers, so sources are compiled a dozen at a time. Names that are
# local to a file must therefore differ within a part. Turn it off for quicker rebuilds of one file.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-subobject-linkage)  # GCC takes each included source for a header.
endif()
