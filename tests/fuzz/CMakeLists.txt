# Needs Clang. run.sh sets the flags that instrument the parts.
foreach(name IN ITEMS lines times durations secrets api_body)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE detect)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_api_body PRIVATE web)

# Unoptimised, the parts that parse would spend their time in the sanitizers. The rest only have to link.
foreach(part IN ITEMS model detect web)
  target_compile_options(${part} PRIVATE -O1)
endforeach()
# It learns words from memcmp, and tracing each comparison of a byte would take half the time.
target_compile_options(detect PRIVATE -fno-sanitize-coverage=trace-cmp)
