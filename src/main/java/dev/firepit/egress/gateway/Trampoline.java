package dev.firepit.egress.gateway;

/**
 * Keeps a step from running recursively. A read or a flush may call back at once, and such a call makes the step run
 * again after it returns.
 */
final class Trampoline implements Runnable {
    private final Runnable step;
    private boolean running;
    private boolean runRequested;

    Trampoline(Runnable step) {
        this.step = step;
    }

    @Override
    public void run() {
        runRequested = true;
        if (running) {
            return;
        }
        running = true;
        try {
            while (runRequested) {
                runRequested = false;
                step.run();
            }
        } finally {
            running = false;
        }
    }
}
