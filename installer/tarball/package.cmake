# The recorder with every library that it needs, except glibc. Only the program looks in lib/memtide/runtime, so the job
# sees none of them.

set_target_properties(memtide PROPERTIES BUILD_RPATH ${MEMTIDE_TOOLCHAIN}/lib INSTALL_RPATH $ORIGIN/../lib/memtide/runtime)
install(CODE "
    set(toolchain \"${MEMTIDE_TOOLCHAIN}\")
    set(program \"$<TARGET_FILE:memtide>\")
    set(strip \"${CMAKE_STRIP}\")")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.cmake)
install(DIRECTORY ${MEMTIDE_ADDITIONS}/licences DESTINATION share/doc/memtide)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/licences.md DESTINATION share/doc/memtide/licences RENAME README.md)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME memtide-${PROJECT_VERSION}-linux-x86_64)
