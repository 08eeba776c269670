/**
 * The fixture of the black-box tests: the packaged product as a subprocess, in a network namespace with no route out.
 * It knows the product only as users do, by its command line, its HTTP API and what it leaves on the host.
 */
@NullMarked
package dev.firepit.lab;

import org.jspecify.annotations.NullMarked;
