# Compiles every kernel once for each instruction set, and sets kernel_objects.
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
set(flags_neondot -march=armv8.2-a+dotprod)

set(instruction_sets plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon neondot)
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.c)
list(FILTER kernel_sources EXCLUDE REGEX "dispatch\\.c$")

foreach(isa ${instruction_sets})
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_link_libraries(kernels_${isa} PRIVATE tempr_internal)
  target_compile_definitions(kernels_${isa} PRIVATE ISA=${isa} ISA_${isa})
  target_compile_options(kernels_${isa} PRIVATE ${flags_${isa}})
  list(APPEND kernel_objects $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()
