file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module STEM name)
    if(name STREQUAL "test_open" AND NOT MEMTIDE_GUI)
        continue()
    endif()
    add_test(NAME e2e.${name} COMMAND ${MEMTIDE_PYTHON} -B -m pytest -q -ra -p no:cacheprovider ${module})
    set_property(TEST e2e.${name} PROPERTY TIMEOUT 900)
    set_property(TEST e2e.${name} PROPERTY ENVIRONMENT
        MEMTIDE_BUILD=${PROJECT_BINARY_DIR}
        MEMTIDE_SANITIZERS=${MEMTIDE_SANITIZERS}
        MEMTIDE_TEST_ENVIRONMENTS=${MEMTIDE_TEST_ENVIRONMENTS})
endforeach()
# The longest start first, so that none runs alone at the end.
set_tests_properties(e2e.test_holders e2e.test_gpus e2e.test_loops e2e.test_clusters e2e.test_allocators e2e.test_leaks PROPERTIES COST 300)
if(MEMTIDE_GUI)
    # libdbus, which Qt loads, keeps a buffer to the end.
    set_property(TEST e2e.test_open APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()
if(NOT MEMTIDE_TEST_ENVIRONMENTS)
    set_tests_properties(e2e.test_gpus e2e.test_pytorch PROPERTIES DISABLED ON)
endif()
