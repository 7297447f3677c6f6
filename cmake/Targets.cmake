# How every memtide target is compiled, and the check that keeps includes pointing down the layers.

find_program(MEMTIDE_CCACHE ccache)
if(MEMTIDE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Relative paths let a second checkout reuse the first one's objects.
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${MEMTIDE_CCACHE})
endif()

add_library(memtide_warnings INTERFACE)
target_compile_options(memtide_warnings INTERFACE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${MEMTIDE_WERROR}>:-Werror>)

# The probe does not take these: it runs inside programs that have no sanitizer runtime.
add_library(memtide_options INTERFACE)
target_link_libraries(memtide_options INTERFACE memtide_warnings)
# Numbers come from captures and rings, which may hold anything. A sum of nonsense may be wrong, but not undefined.
target_compile_options(memtide_options INTERFACE -fwrapv)
if(MEMTIDE_SANITIZERS)
    target_compile_options(memtide_options INTERFACE -fsanitize=${MEMTIDE_SANITIZERS} -fno-sanitize-recover=all)
    target_link_options(memtide_options INTERFACE -fsanitize=${MEMTIDE_SANITIZERS})
endif()

# Fails if a file below the current folder includes a layer other than `layer` and those listed after it.
function(memtide_check_includes layer)
    file(GLOB_RECURSE files *.cpp *.hpp)
    foreach(file IN LISTS files)
        file(STRINGS ${file} lines REGEX "^#include \"[a-z]+/")
        foreach(line IN LISTS lines)
            string(REGEX REPLACE "^#include \"([a-z]+)/.*" "\\1" used "${line}")
            if(NOT used STREQUAL layer AND NOT used IN_LIST ARGN)
                message(FATAL_ERROR "${file} includes ${used}/, which ${layer} may not depend on")
            endif()
        endforeach()
    endforeach()
endfunction()

# Compiles the sources of each of the target's folders as one unit, since headers and templates are most of the work on
# a single file. Names in anonymous namespaces must therefore differ within a folder.
function(memtide_compile_by_folder target)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "^[^/].*\\.cpp$")
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER "${target}/${folder}" group)
        set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${MEMTIDE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# Defines memtide_<layer> from one folder of core/. USES names the layers that it may include.
function(memtide_layer layer)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
    memtide_check_includes(${layer} ${arg_USES})
    list(TRANSFORM arg_USES PREPEND memtide_)
    add_library(memtide_${layer} STATIC ${arg_SOURCES})
    target_include_directories(memtide_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/core)
    target_link_libraries(memtide_${layer} PUBLIC memtide_options ${arg_USES} PRIVATE fmt::fmt ${arg_LIBRARIES})
    memtide_compile_by_folder(memtide_${layer})
endfunction()
