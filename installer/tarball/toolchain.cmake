# conda-forge's GCC, glibc 2.28 and libraries, for the tarball. installer/tarball prepares both folders.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES MEMTIDE_TOOLCHAIN MEMTIDE_ADDITIONS)

set(CMAKE_C_COMPILER ${MEMTIDE_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${MEMTIDE_TOOLCHAIN}/bin/x86_64-conda-linux-gnu-g++)

# Nothing of this machine's own may be found, since it was built for a newer glibc.
set(CMAKE_PREFIX_PATH ${MEMTIDE_TOOLCHAIN} ${MEMTIDE_ADDITIONS})
set(CMAKE_FIND_ROOT_PATH ${CMAKE_PREFIX_PATH})
foreach(kind IN ITEMS INCLUDE LIBRARY PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_LIBDIR} ${MEMTIDE_TOOLCHAIN}/lib/pkgconfig)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${MEMTIDE_TOOLCHAIN}/include ${MEMTIDE_ADDITIONS}/include)
# Its libfmt.so would bring libstdc++.so along. GCC 12 warns wrongly about the headers.
set(CMAKE_CXX_FLAGS_INIT "-DFMT_HEADER_ONLY -Wno-stringop-overflow")
# Its iconv.h is that of GNU libiconv, not of glibc.
set(Iconv_IS_BUILT_IN OFF)

# The compiler's own specs would write its folder into every file's search path. A DT_RPATH, unlike a DT_RUNPATH, comes
# before the LD_LIBRARY_PATH that a cluster's modules set.
foreach(kind IN ITEMS EXE MODULE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS_INIT
        "-specs=${MEMTIDE_ADDITIONS}/specs -Wl,--as-needed,--disable-new-dtags,-rpath-link,${MEMTIDE_TOOLCHAIN}/lib")
endforeach()
