package dev.firepit.sandbox.interpreter;

/** A kernel with variables of its own, whose cells run in order. */
public record CodeContext(String id, String language, String cwd) {}
