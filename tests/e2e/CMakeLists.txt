# Each class in a test_*.py file is one test. One whose name starts with Slow is labelled so.

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})

foreach(path IN LISTS modules)
  get_filename_component(module "${path}" NAME_WE)
  file(STRINGS "${path}" classes REGEX "^class [A-Za-z0-9]+\\(.*Test\\):")
  list(TRANSFORM classes REPLACE "^class ([A-Za-z0-9]+).*" "\\1")
  foreach(class IN LISTS classes)
    add_test(NAME e2e.${class} COMMAND Python3::Interpreter -B -m unittest -v ${module}.${class}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(e2e.${class} PROPERTIES LABELS e2e SKIP_REGULAR_EXPRESSION "Ran 0 tests"
      ENVIRONMENT "GPUBENCH=$<TARGET_FILE:gpubench>;GPUBENCH_STANDIN=${GPUBENCH_STANDIN}")
    if(class MATCHES "^Slow")
      set_tests_properties(e2e.${class} PROPERTIES LABELS slow)
    elseif(class MATCHES "RealGpu")
      set_tests_properties(e2e.${class} PROPERTIES RESOURCE_LOCK gpu)
    endif()
  endforeach()
endforeach()
