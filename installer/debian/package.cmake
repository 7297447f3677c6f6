# One .deb for each component.

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/follow_policy.cmake)
set(CPACK_POST_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/drop_ldconfig.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "memtide developers <developers@memtide.invalid>")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Each description brings its own first line.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")

set(CPACK_DEBIAN_RECORDER_PACKAGE_NAME memtide)
# The SQL needs more than the symbols show.
set(CPACK_DEBIAN_RECORDER_PACKAGE_DEPENDS "libsqlite3-0 (>= 3.38)")
set(CPACK_DEBIAN_RECORDER_PACKAGE_SUGGESTS memtide-gui)
set(CPACK_DEBIAN_RECORDER_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/prerm)
set(CPACK_DEBIAN_RECORDER_DESCRIPTION [[
find out why a job's memory grows
memtide records a whole process tree without any change to its code, accounts
for every byte, and names the cause of growth, the line, and the Python
variable that keeps the memory. It reads stacks of Python, C, C++ and Rust.

This package has the recorder and the reports. It needs no display.]])

set(CPACK_DEBIAN_WINDOW_PACKAGE_NAME memtide-gui)
set(CPACK_DEBIAN_WINDOW_PACKAGE_SOURCE memtide)
set(CPACK_DEBIAN_WINDOW_PACKAGE_DEPENDS "memtide (= ${PROJECT_VERSION})")
# The demo is written in Python.
set(CPACK_DEBIAN_WINDOW_PACKAGE_RECOMMENDS python3)
set(CPACK_DEBIAN_WINDOW_DESCRIPTION [[
find out why a job's memory grows (window)
memtide records a whole process tree without any change to its code, accounts
for every byte, and names the cause of growth, the line, and the Python
variable that keeps the memory. It reads stacks of Python, C, C++ and Rust.

This package has the window, which shows a recording on a timeline, also while
the job runs, and compares two runs.]])
