# Run on installing. Copies the libraries of `toolchain` that `program` needs, directly or not.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)\\.so")
cmake_path(ABSOLUTE_PATH top BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE)
set(runtime $ENV{DESTDIR}${top}/lib/memtide/runtime)
file(MAKE_DIRECTORY ${runtime})
foreach(library IN LISTS libraries)
    cmake_path(IS_PREFIX toolchain ${library} NORMALIZE is_of_toolchain)
    if(NOT is_of_toolchain)
        message(FATAL_ERROR "${library} is not of the tarball's toolchain")
    endif()
    cmake_path(GET library FILENAME name)
    execute_process(COMMAND ${strip} --strip-unneeded -o ${runtime}/${name} ${library} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
