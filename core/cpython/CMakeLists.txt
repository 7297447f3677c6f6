# Headers only, so that the probe can use them without linking anything.
memtide_check_includes(cpython)
add_library(memtide_cpython INTERFACE)
target_include_directories(memtide_cpython INTERFACE ${PROJECT_SOURCE_DIR}/core)
