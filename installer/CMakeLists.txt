# What is installed, and where. The programs find each other and the probe by these relative paths, so bin and
# lib/memtide do not follow GNUInstallDirs.

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(resources ${PROJECT_SOURCE_DIR}/resources)
set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)

file(GLOB generator manual/*.py)
file(GLOB templates ${resources}/completions/*.in ${resources}/man/*.in)
list(TRANSFORM templates REPLACE "^.*/(.*)\\.in$" "${manual}/\\1" OUTPUT_VARIABLE generated)
add_custom_command(OUTPUT ${generated}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/manual/generate.py
        $<TARGET_FILE:memtide> ${manual} ${templates}
    DEPENDS memtide ${generator} ${templates}
    COMMENT "Generating the manual pages and shell completions"
    VERBATIM)
add_custom_target(manual ALL DEPENDS ${generated})

# pip puts a wheel's scripts into the environment's bin, and its data beside that.
if(SKBUILD)
    set(bin ${SKBUILD_SCRIPTS_DIR})
    set(top ${SKBUILD_DATA_DIR})
    set_target_properties(memtide PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
    set(bin bin)
    set(top .)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME recorder)
install(TARGETS memtide DESTINATION ${bin})
install(TARGETS memtide-environment memtide-probe memtide-probe-inject memtide-probe-new DESTINATION ${top}/lib/memtide)
install(DIRECTORY ${resources}/demo ${resources}/python DESTINATION ${top}/lib/memtide PATTERN __pycache__ EXCLUDE)
install(FILES ${resources}/include/memtide.h DESTINATION ${top}/include)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${top}/share/doc/memtide)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${top}/share/doc/memtide
    FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN __pycache__ EXCLUDE)
install(FILES ${manual}/memtide.1 DESTINATION ${top}/share/man/man1)
install(FILES ${manual}/memtide.bash DESTINATION ${top}/share/bash-completion/completions RENAME memtide)
install(FILES ${manual}/memtide.fish DESTINATION ${top}/share/fish/vendor_completions.d)
install(FILES ${manual}/memtide.zsh DESTINATION ${top}/share/zsh/site-functions RENAME _memtide)
target_link_options(memtide PRIVATE LINKER:-z,relro,-z,now)

if(MEMTIDE_GUI)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME window)
    install(TARGETS memtide-gui DESTINATION bin)
    install(FILES ${manual}/memtide-gui.1 DESTINATION share/man/man1)
    install(FILES ${resources}/desktop/memtide-gui.desktop DESTINATION share/applications)
    install(FILES ${resources}/desktop/memtide.xml DESTINATION share/mime/packages)
    install(FILES ${resources}/desktop/invalid.memtide.memtide.metainfo.xml DESTINATION share/metainfo)
    install(FILES ${resources}/icons/memtide.svg DESTINATION share/icons/hicolor/scalable/apps)
    target_link_options(memtide-gui PRIVATE LINKER:-z,relro,-z,now)
endif()

set(CPACK_PACKAGE_VENDOR "memtide developers")
set(CPACK_STRIP_FILES ON)
# Otherwise the umask decides.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
if(MEMTIDE_TOOLCHAIN)
    include(tarball/package.cmake)
elseif(NOT SKBUILD)
    include(debian/package.cmake)
endif()
include(CPack)
