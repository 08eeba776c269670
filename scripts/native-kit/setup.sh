#!/bin/bash
# Assembles a stand-in for GraalVM in the new folder $1.
#
# GraalVM's builder is a set of Maven artifacts, but its driver, C helpers and static JDK libraries are not. This kit
# supplies those from the JDK in JAVA_HOME, gcc, and the files beside this script. The builder itself is unmodified.
set -euo pipefail

# The builder refuses a JDK older than itself.
readonly SVM_VERSION=25.0.2
# Each comes after those that it needs.
readonly JDK_LIBRARIES=(java net nio zip extnet management_ext prefs jaas rmi)

kit=$(dirname "$(realpath "$0")")
out=$(realpath -m "${1:?usage: setup.sh FOLDER}")

compile() {
    gcc -O2 -fPIC -Wall -Wextra -Werror -Wno-unused-parameter "$@"
}

fetch_builder() {
    MAVEN_OPTS="${MAVEN_OPTS:-} --sun-misc-unsafe-memory-access=allow -Djansi.noreset=true" \
        mvn --batch-mode --quiet --file "$kit/pom.xml" -Dsvm.version="$SVM_VERSION" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$out/jars"
    # The JDK has an empty module of the compiler's name, which only the upgrade path can replace.
    mv "$out/jars/compiler-$SVM_VERSION.jar" "$out/upgrade/"
    echo "$SVM_VERSION" >"$out/version"
    install "$kit/native-image" "$out/bin/"
}

# The builder loads its progress helper from inside the JDK, so it gets a JDK of its own.
copy_jdk() {
    cp -rLT "$JAVA_HOME" "$out/jdk"
    ln -sf ../jdk/bin/java "$out/bin/java"
    mkdir -p "$out/jdk/lib/svm/builder/lib"
    compile -shared "$kit/reporter.c" -o "$out/jdk/lib/svm/builder/lib/libreporterchelper.so"
}

# The builder compiles against a struct for each architecture, whose fields its own classes name.
write_headers() {
    local architecture class
    for architecture in AMD64 AArch64 RISCV64; do
        class=com.oracle.svm.core.${architecture,,}.${architecture}LibCHelper\$CPUFeatures
        {
            echo 'typedef struct {'
            "$JAVA_HOME/bin/javap" -cp "$out/jars/svm-$SVM_VERSION.jar" "$class" |
                sed -nE 's/.* boolean (f\w+)\(.*/  char \1;/p'
            echo '} CPUFeatures;'
        } >"$out/clib/include/${architecture,,}cpufeatures.h"
    done
    cp "$kit/svm_locale.h" "$out/clib/include/"
}

build_chelper() {
    compile -I"$out/clib/include" -c "$kit/chelper.c"
    ar rcs "$out/clib/liblibchelper.a" chelper.o
}

# The builder links a libX.a for each of the JDK's libraries. Here it holds only the entry point.
wrap_jdk_libraries() {
    local name
    for name in "${JDK_LIBRARIES[@]}"; do
        cp "$JAVA_HOME/lib/lib$name.so" .
        compile -DON_LOAD="JNI_OnLoad_$name" -DLIBRARY="\"$name\"" -c "$kit/onload.c"
        ar rcs "$out/clib/lib$name.a" onload.o
    done
}

jvm_symbols() {
    nm "$@" | grep -oE 'JVM_\w+' | sort -u
}

# Whatever the JDK's libraries import and jvm.c lacks becomes a stub that aborts with its name.
build_libjvm() {
    local symbol
    compile -c "$kit/jvm.c"
    {
        printf '#include <stdio.h>\n#include <stdlib.h>\n'
        for symbol in $(comm -23 <(jvm_symbols -Du lib*.so) <(jvm_symbols jvm.o)); do
            printf 'void %s(void) { fputs("stand-in libjvm: %s is not implemented\\n", stderr); abort(); }\n' \
                "$symbol" "$symbol"
        done
    } >stubs.c
    echo 'SUNWprivate_1.1 { global: *; };' >jvm.map
    compile -shared -Wl,-soname,libjvm.so -Wl,--version-script=jvm.map jvm.o stubs.c -o libjvm.so
}

# Static archives would have to come from this very release of the JDK, whose native methods change between updates.
# Temurin and conda-forge ship none, so libjvm.a, which the builder always links, carries the shared libraries.
carry_libraries() {
    local name
    for name in jvm "${JDK_LIBRARIES[@]}"; do
        echo "LIBRARY(lib$name, \"lib$name.so\")"
        nm --dynamic --defined-only --without-symbol-versions "lib$name.so" |
            awk '$2 == "T" && $3 !~ /^(_|JNI_OnLoad$)/ { print "FUNCTION(" $3 ")" }'
    done >carried.h
    compile -I. -c "$kit/carried.c"
    ar rcs "$out/clib/libjvm.a" carried.o
}

# Opens the JDK's internal packages to the builder's modules.
write_exports() {
    local jar module builder_modules
    builder_modules=$(
        for jar in "$out"/jars/*.jar "$out"/upgrade/*.jar; do
            "$JAVA_HOME/bin/jar" --describe-module --file "$jar" --release 25 |
                grep -m 1 -oE '^(org\.graalvm|jdk\.graal)[a-z.]*' || true
        done | paste -sd,
    )
    for module in java.base jdk.internal.vm.ci java.management jdk.management jdk.jfr java.instrument; do
        "$JAVA_HOME/bin/java" --describe-module "$module" | awk -v module="$module" -v to="$builder_modules" '
            $1 == "contains" { print "--add-exports=" module "/" $2 "=" to }
            $1 == "qualified" && $2 == "exports" { print "--add-exports=" module "/" $3 "=" to }'
    done >"$out/exports.args"
}

mkdir -p "$out"/{bin,jars,upgrade,clib/include,tmp}
cd "$out/tmp"
fetch_builder
copy_jdk
write_headers
build_chelper
wrap_jdk_libraries
build_libjvm
carry_libraries
write_exports
rm -r "$out/tmp"
