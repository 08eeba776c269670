/* The JDK's tree of thread containers, which is the only list of virtual threads. A failure leaves a Java exception. */
#include "jni_support.h"

NATIVE(jobject, ThreadDump, rootContainer) {
    jclass containers = (*env)->FindClass(env, "jdk/internal/vm/ThreadContainers");
    if (!containers) return NULL;
    jmethodID root = (*env)->GetStaticMethodID(env, containers, "root", "()Ljdk/internal/vm/ThreadContainer;");
    return root ? (*env)->CallStaticObjectMethod(env, containers, root) : NULL;
}

static jobject stream_of(JNIEnv *env, jobject container, const char *name) {
    jclass type = (*env)->FindClass(env, "jdk/internal/vm/ThreadContainer");
    jmethodID method = type ? (*env)->GetMethodID(env, type, name, "()Ljava/util/stream/Stream;") : NULL;
    return method ? (*env)->CallObjectMethod(env, container, method) : NULL;
}

NATIVE(jobject, ThreadDump, threadsOf, jobject container) { return stream_of(env, container, "threads"); }

NATIVE(jobject, ThreadDump, childrenOf, jobject container) { return stream_of(env, container, "children"); }
