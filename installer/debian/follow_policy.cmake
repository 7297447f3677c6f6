# CPack runs this on the staged files, to do what Debian asks of a package and a plain install does not need.

function(compress)
    execute_process(COMMAND gzip -9 --no-name ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

foreach(component IN LISTS CPACK_COMPONENTS_ALL)
    string(TOUPPER ${component} key)
    set(usr ${CPACK_TEMPORARY_DIRECTORY}/${component}/usr)
    file(GLOB binaries ${usr}/bin/* ${usr}/lib/memtide/*.so)
    execute_process(COMMAND strip --remove-section=.comment ${binaries} COMMAND_ERROR_IS_FATAL ANY)

    set(share ${usr}/share)
    set(documents ${share}/doc/${CPACK_DEBIAN_${key}_PACKAGE_NAME})
    file(COPY ${CMAKE_CURRENT_LIST_DIR}/changelog ${CMAKE_CURRENT_LIST_DIR}/copyright DESTINATION ${documents}
        NO_SOURCE_PERMISSIONS)
    file(GLOB pages ${share}/man/man1/*.1)
    compress(${documents}/changelog ${pages})
    if(EXISTS ${share}/zsh)
        file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
    endif()
endforeach()
