# libtempr, static and shared, and the tempr command.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET
  libprotobuf-c jansson libarchive libpng libjpeg libsodium libutf8proc)
find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(schema ${PROJECT_SOURCE_DIR}/src/formats/onnx/onnx_subset.proto)
add_custom_command(
  OUTPUT ${generated}/onnx_subset.pb-c.c ${generated}/onnx_subset.pb-c.h
  COMMAND ${PROTOC_C} --c_out=${generated} -I${PROJECT_SOURCE_DIR}/src/formats/onnx ${schema}
  DEPENDS ${schema})

file(GLOB embedded_files CONFIGURE_DEPENDS runtime/*.h src/export/templates/* src/report/*.css)
add_custom_command(
  OUTPUT ${generated}/embedded_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded_files}" -DOUTPUT=${generated}/embedded_files.c
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_files} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE upper_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER upper_sources EXCLUDE REGEX "/src/kernels/[^/]*$")
list(REMOVE_ITEM upper_sources ${core_sources})
add_library(tempr_upper OBJECT
  ${upper_sources} ${generated}/onnx_subset.pb-c.c ${generated}/embedded_files.c)
target_link_libraries(tempr_upper PRIVATE tempr_internal PkgConfig::libraries)

add_library(tempr_static STATIC $<TARGET_OBJECTS:tempr_upper> ${core_objects})
add_library(tempr_shared SHARED $<TARGET_OBJECTS:tempr_upper> ${core_objects})
foreach(library tempr_static tempr_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tempr)
  target_include_directories(${library} INTERFACE include)
  target_link_libraries(${library} PRIVATE PkgConfig::libraries Threads::Threads m)
endforeach()
set_target_properties(tempr_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(tempr ${cli_sources})
target_link_libraries(tempr PRIVATE tempr_static)
