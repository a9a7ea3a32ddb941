# What `cmake --install` and CPack take. The packages add the libraries, and leave out the SYCL plug-in,
# whose runtime may not be passed on.

set(share share/gpubench)
set(here "${PROJECT_SOURCE_DIR}")
install(TARGETS gpubench)
install(DIRECTORY "${here}/include/gpubench" DESTINATION include)
install(DIRECTORY "${here}/configs/" DESTINATION ${share}/suites PATTERN vendor EXCLUDE)
install(DIRECTORY "${here}/configs/vendor" "${here}/schemas" "${here}/examples" DESTINATION ${share}
  PATTERN *.so EXCLUDE)
install(FILES "${here}/README.md" "${here}/CHANGELOG.md" "${here}/CONTRIBUTING.md"
  "${here}/LICENSE" DESTINATION share/doc/gpubench)
# The manual's links lead to these, by their paths in the source.
install(DIRECTORY "${here}/docs" "${here}/configs" "${here}/examples" "${here}/include"
  "${here}/results" "${here}/schemas" DESTINATION share/doc/gpubench PATTERN *.so EXCLUDE)
foreach(folder IN ITEMS tests/standin-gpu tests/standin-hip)
  install(FILES "${here}/${folder}/README.md" DESTINATION share/doc/gpubench/${folder})
endforeach()

# The program in the build folder finds them in the same way.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${share}")
file(CREATE_LINK "${here}/configs" "${PROJECT_BINARY_DIR}/${share}/suites" SYMBOLIC)
foreach(folder IN ITEMS schemas examples)
  file(CREATE_LINK "${here}/${folder}" "${PROJECT_BINARY_DIR}/${share}/${folder}" SYMBOLIC)
endforeach()

if(NOT CMAKE_CROSSCOMPILING)
  set(formats man bash zsh fish)
  set(paths man/man1/gpubench.1 bash-completion/completions/gpubench zsh/site-functions/_gpubench
    fish/vendor_completions.d/gpubench.fish)
  foreach(format path IN ZIP_LISTS formats paths)
    set(made "${PROJECT_BINARY_DIR}/share/${path}")
    cmake_path(GET path PARENT_PATH folder)
    install(CODE "
      file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/share/${folder}\")
      execute_process(COMMAND \"$<TARGET_FILE:gpubench>\" --generate ${format}
        OUTPUT_FILE \"${made}\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES "${made}" DESTINATION share/${folder})
  endforeach()
endif()

# Unlike the newer RUNPATH, an RPATH also serves the libraries that the carried ones need.
target_link_options(gpubench PRIVATE LINKER:--disable-new-dtags)
install(CODE "set(program \"$<TARGET_FILE:gpubench>\")
  set(folder \"${GPUBENCH_PLUGIN_FOLDER}\")" COMPONENT libraries EXCLUDE_FROM_ALL)
install(SCRIPT "${here}/cmake/carry_libraries.cmake" COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  "${PROJECT_BINARY_DIR};gpubench;Unspecified;/" "${PROJECT_BINARY_DIR};gpubench;libraries;/")
set(CPACK_PACKAGE_FILE_NAME "gpubench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The gpubench project")
set(CPACK_PACKAGE_DESCRIPTION "Measures GPU kernels and copies from YAML suites, and gates CI on them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
# As built on Debian 12. scripts/check-package holds the files to these.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libstdc++6 (>= 12)")
include(CPack)
