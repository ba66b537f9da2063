# Needs Clang. run.sh sets the flags that instrument the parts.
foreach(name IN ITEMS lines times durations api_body)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE detect)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_api_body PRIVATE web)
