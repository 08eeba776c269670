/* Stand-in libreporterchelper.so: the two facts that the builder's progress report asks of C. */
#include <sys/resource.h>

int Java_com_oracle_svm_hosted_ProgressReporterCHelper_getTerminalWindowColumns0(void) { return 120; }

long Java_com_oracle_svm_hosted_ProgressReporterCHelper_getPeakRSS0(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}
