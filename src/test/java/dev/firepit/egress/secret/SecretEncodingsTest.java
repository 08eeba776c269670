package dev.firepit.egress.secret;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The encodings of a secret that are masked in replies. */
class SecretEncodingsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "k+y/of&mine=", "k%2By%2Fof%26mine%3D", "k+y\\/of&mine=", "k+y/of\\u0026mine=",
                        "k+y/of\\u0026mine\\u003d",
                "k\\u002By/of\\u0026mine=", "ayt5L29mJm1pbmU9", "OmsreS9vZiZtaW5lPQ==", "bWU6ayt5L29mJm1pbmU9",
                        "eDprK3kvb2YmbWluZT0="
            })
    void commonEncodingsOfASecretAreFound(String echo) {
        assertThat(SecretEncodings.of("k+y/of&mine="))
                .anyMatch(echo::contains)
                .allMatch(encoding -> encoding.length() >= 12);
    }

    @Test
    void aSessionTokenIsKnownAsS3RepeatsIt() {
        assertThat(SecretEncodings.inSpacedHex("FwoG/z+=")).containsExactly("46 77 6f 47 2f 7a 2b 3d");
    }
}
