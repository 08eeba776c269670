// A Node.js addon that reseeds the process's OpenSSL each time it is loaded, since JavaScript has no call for that.
#include <stdlib.h>
#include <sys/random.h>

// The image has no OpenSSL headers. Node.js has loaded the library already.
void RAND_seed(const void *seed, int length);

void *napi_register_module_v1(void *env, void *exports) {
    (void)env;
    unsigned char seed[48];
    if (getrandom(seed, sizeof seed, 0) != sizeof seed) abort();
    RAND_seed(seed, sizeof seed);
    return exports;
}
