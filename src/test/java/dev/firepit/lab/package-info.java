/**
 * The lab is the fixture of the black-box tests: the packaged product as a subprocess, in a network namespace with no
 * route out. It drives the product as users do, through its command line and HTTP API, and inspects what it leaves on
 * the host. Tests get their servers and sandboxes from the JUnit extension {@link Lab}.
 */
@NullMarked
package dev.firepit.lab;

import org.jspecify.annotations.NullMarked;
