# Compiler settings for all of our code, and the function that keeps its layers apart.

add_library(gpubench_settings INTERFACE)
# Designated initializers leave out what has a default.
target_compile_options(gpubench_settings INTERFACE
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  $<$<BOOL:${GPUBENCH_WERROR}>:-Werror>)
# GCC 12 sees an overlap or an overflow in every "literal" + std::string at -O3 (its bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(gpubench_settings INTERFACE -Wno-restrict -Wno-stringop-overflow
    -Wno-stringop-overread -Wno-array-bounds)
endif()
# Each instruction set costs a compilation of every CPU kernel; these add nothing that we use.
target_compile_definitions(gpubench_settings INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
if(NOT GPUBENCH_SANITIZE)
  # The same objects make the library that Python loads.
  target_compile_options(gpubench_settings INTERFACE -fPIC -fno-semantic-interposition)
else()
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # With sanitizers, GCC sees uninitialized values within <regex> (its bug 105562).
  target_compile_options(gpubench_settings INTERFACE ${sanitizers} -fno-omit-frame-pointer
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_compile_definitions(gpubench_settings INTERFACE _GLIBCXX_ASSERTIONS)
  # Relocating the sanitizers' tables would take a third of the time of a short-lived process,
  # and loading their libraries a further part.
  target_link_options(gpubench_settings INTERFACE ${sanitizers}
    "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>"
    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)
endif()

# `scripts/lint --deep` sees each file alone and without these, and so finds a missing #include.
set(GPUBENCH_COMMON_HEADERS <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory>
  <optional> <set> <span> <string> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(gpubench_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(gpubench_precompiled PRIVATE gpubench_settings fmt::fmt OpenMP::OpenMP_CXX)
target_precompile_headers(gpubench_precompiled PRIVATE ${GPUBENCH_COMMON_HEADERS})

# gpubench_compile_by_folder(TARGET) compiles the sources of each folder as one unit, since reading
# our headers takes longer than compiling most files. So a name in an unnamed namespace must be
# unique in its folder.
function(gpubench_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes each source in such a unit for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    # Highway compiles such a file once for each instruction set, by including it again.
    file(STRINGS "${source}" includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# gpubench_add_layer(FOLDER [OPTIMIZE level] [WITHOUT regex] [USES target...] [PRIVATE target...])
#
# Makes the library gpubench_<name> from the .cpp files under a folder, but for those that match
# WITHOUT. Its include path holds nothing but a link to that folder, so including a layer that is
# not among USES, or below one of them, does not compile. OPTIMIZE is the level of a release build.
function(gpubench_add_layer relative)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "OPTIMIZE;WITHOUT" "USES;PRIVATE")
  get_filename_component(folder "${relative}" ABSOLUTE)
  get_filename_component(name "${folder}" NAME)
  get_filename_component(parent "${relative}" DIRECTORY)
  set(view "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${view}/${parent}")
  file(CREATE_LINK "${folder}" "${view}/${parent}/${name}" SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${folder}" "${folder}/*.cpp")
  if(layer_WITHOUT)
    list(FILTER sources EXCLUDE REGEX "${layer_WITHOUT}")
  endif()
  list(TRANSFORM sources PREPEND "${folder}/")
  add_library(gpubench_${name} STATIC ${sources})
  target_include_directories(gpubench_${name} PUBLIC "${view}")
  target_link_libraries(gpubench_${name}
    PUBLIC gpubench_settings ${layer_USES} PRIVATE ${layer_PRIVATE} OpenMP::OpenMP_CXX)
  if(layer_OPTIMIZE)
    target_compile_options(gpubench_${name} PRIVATE $<$<CONFIG:Release>:-O${layer_OPTIMIZE}>)
  endif()
  target_precompile_headers(gpubench_${name} REUSE_FROM gpubench_precompiled)
  gpubench_compile_by_folder(gpubench_${name})
endfunction()
