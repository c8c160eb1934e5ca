# These two need no other library, so they also build for other processors.
add_executable(op_harness op_harness.c op_cases.c ${core_objects})
add_executable(run_tflite run_tflite.c ${core_objects})
target_link_libraries(op_harness PRIVATE tempr_internal)
target_link_libraries(run_tflite PRIVATE tempr_internal)
add_test(NAME operators COMMAND op_harness)

if(TEMPR_CORE_ONLY)
  return()
endif()

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
foreach(program probe test_base test_api test_allocation)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE tempr_static tempr_internal PkgConfig::cmocka)
  if(program MATCHES "^test_")
    add_test(NAME ${program} COMMAND ${program})
  endif()
endforeach()
target_link_options(test_allocation PRIVATE -Wl,--wrap=calloc,--wrap=realloc)

# Always compiled, so that it is linted; only clang can link it.
add_library(fuzz_target OBJECT fuzz.c)
target_link_libraries(fuzz_target PRIVATE tempr_internal)
if(TEMPR_FUZZ)
  add_executable(fuzz $<TARGET_OBJECTS:fuzz_target>)
  target_link_libraries(fuzz PRIVATE tempr_static -fsanitize=fuzzer)
endif()
