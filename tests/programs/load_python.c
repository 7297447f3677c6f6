// Loads the libpython named first, privately, and runs the rest of the command line with it.

#include <dlfcn.h>
#include <stddef.h>

int main(int count, char** arguments) {
    void* library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        return 99;
    }
    int (*run)(int, char**) = (int (*)(int, char**))dlsym(library, "Py_BytesMain");
    return run(count - 2, arguments + 2);
}
