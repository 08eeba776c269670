package dev.firepit.sandbox.lifecycle;

/** While it is on, a create from a template does all but start a VM. It is for measuring the control plane alone. */
public record Simulation(boolean on) {}
