# The recorder with every library that it needs, except glibc. Only the program looks in lib/memtide/runtime, so the job
# sees none of them.

set_target_properties(memtide PROPERTIES
    BUILD_RPATH ${MEMTIDE_TOOLCHAIN}/lib INSTALL_RPATH $ORIGIN/../lib/memtide/runtime INSTALL_RPATH_USE_LINK_PATH OFF)
if(SKBUILD)
    # That is where they lie inside the wheel, where auditwheel looks for them.
    set_property(TARGET memtide APPEND PROPERTY INSTALL_RPATH $ORIGIN/../data/lib/memtide/runtime)
endif()
# manylinux_2_28 allows no newer libstdc++ than its own, even one that comes along.
target_link_options(memtide PRIVATE -static-libstdc++ -static-libgcc)
install(CODE "
    set(toolchain \"${MEMTIDE_TOOLCHAIN}\")
    set(top \"${top}\")
    set(program \"$<TARGET_FILE:memtide>\")
    set(strip \"${CMAKE_STRIP}\")")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake)
install(DIRECTORY ${MEMTIDE_ADDITIONS}/licences DESTINATION ${top}/share/doc/memtide)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/licences.md DESTINATION ${top}/share/doc/memtide/licences RENAME README.md)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME memtide-${PROJECT_VERSION}-linux-x86_64)
