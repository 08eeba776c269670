package dev.firepit.vm.image;

import java.nio.file.Path;

/** Firecracker and the jailer of the same version. */
public record FirecrackerBinaries(Path firecracker, Path jailer) {}
