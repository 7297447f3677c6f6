// A 32-bit program that needs no 32-bit libc: it sleeps for half a second and exits.

__attribute__((noreturn)) void _start(void) {  // NOLINT(bugprone-reserved-identifier)
    const int pause[] = {0, 500000000};
    int call = 162;
    __asm__ volatile("int $0x80" : "+a"(call) : "b"(pause), "c"(0) : "memory");
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0));
    __builtin_unreachable();
}
