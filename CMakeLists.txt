cmake_minimum_required(VERSION 3.22)
project(tempr VERSION 0.1.0 LANGUAGES C)

option(TEMPR_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TEMPR_CORE_ONLY "Build only what needs no other library, for cross-compiled tests" OFF)
option(TEMPR_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(TEMPR_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers)
# None of these changes a value. Only kernels fuse multiply and add, and they do so by name.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
if(TEMPR_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -g1 -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

find_package(Threads REQUIRED)

add_library(tempr_internal INTERFACE)
target_include_directories(tempr_internal INTERFACE include src runtime ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tempr_internal INTERFACE Threads::Threads m)

include(cmake/kernels.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  src/base/*.c src/graph/*.c src/engine/*.c src/formats/tflite/*.c)
list(FILTER core_sources EXCLUDE REGEX "base/json\\.c$")
add_library(tempr_core OBJECT ${core_sources} src/kernels/dispatch.c)
target_link_libraries(tempr_core PUBLIC tempr_internal)
if(TEMPR_FUZZ) # not the kernels: coverage there is slow, and says nothing about parsing
  target_compile_options(tempr_core PRIVATE -fsanitize=fuzzer-no-link)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
set(core_objects $<TARGET_OBJECTS:tempr_core> ${kernel_objects})

if(NOT TEMPR_CORE_ONLY)
  include(cmake/library.cmake)
endif()

if(TEMPR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
