/* The entry point that a static JDK library would have. Compiled once for each, with ON_LOAD and LIBRARY set. */
#include <dlfcn.h>
#include <string.h>

#define JNI_VERSION_1_8 0x10008

int ON_LOAD(void *vm, void *reserved) {
    /* libnet probes for IPv4 and IPv6 as it loads. */
    if (strcmp(LIBRARY, "net") == 0) {
        int (*on_load)(void *, void *) = dlsym(dlopen("libnet.so", RTLD_LAZY), "JNI_OnLoad");
        on_load(vm, reserved);
    }
    return JNI_VERSION_1_8;
}
