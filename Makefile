# `PROFILE=dev` builds the library without optimisation, which is quicker.
PROFILE ?= release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PLAIN := parka-spark3.5_2.12
DROP_IN := parka-hudi-spark3.5_2.12
JARS := dist/$(PLAIN)-$(VERSION).jar dist/$(DROP_IN)-$(VERSION).jar

OS := $(shell uname -s | tr A-Z a-z)
ARCH := $(subst arm64,aarch64,$(shell uname -m))
LIBRARY := target/$(subst dev,debug,$(PROFILE))/libparka.$(if $(filter darwin,$(OS)),dylib,so)
CLASSES := jvm/target/classes
MVN := mvn --batch-mode --quiet --file jvm/pom.xml
JAR := jar -J-XX:TieredStopAtLevel=1 --create $(if $(filter dev,$(PROFILE)),--no-compress)

# The folders are listed too, so that deleting a file counts as a change.
RUST_SOURCES := Cargo.toml Cargo.lock build.rs $(wildcard native/*/Cargo.toml) $(shell find native/*/src)
JVM_SOURCES := jvm/pom.xml $(shell find jvm/src)

.PHONY: jars repository lint fmt clean
.DELETE_ON_ERROR:

jars: $(JARS)

include python.mk

$(LIBRARY): $(RUST_SOURCES)
	cargo build --profile $(PROFILE) --package parka
	@touch $@

build/classes.stamp: $(JVM_SOURCES)
	$(MVN) scala:compile
	@mkdir -p build && touch $@

# What both jars hold besides classes. The stamp's name changes with the profile, so a switch repacks the jars.
build/common-$(PROFILE).stamp: $(LIBRARY) LICENSE
	@rm -rf build/common*
	@mkdir -p build/common/META-INF/parka/$(OS)-$(ARCH)
	@cp $(LIBRARY) build/common/META-INF/parka/$(OS)-$(ARCH)
	@cp LICENSE build/common/META-INF
	@LC_ALL=C grep -aom1 'parka-$(VERSION)-[0-9a-f]\{16\}' $(LIBRARY) > build/common/META-INF/parka/build-id
	@mkdir -p dist && touch $@

dist/$(PLAIN)-$(VERSION).jar: build/classes.stamp build/common-$(PROFILE).stamp
	$(JAR) --file $@ -C build/common . -C jvm/src/main/resources . -C $(CLASSES) dev/parka/spark

dist/$(DROP_IN)-$(VERSION).jar: build/classes.stamp build/common-$(PROFILE).stamp
	$(JAR) --file $@ -C build/common . -C jvm/src/hudi/resources . -C $(CLASSES) .

# A Maven repository for `spark-submit --repositories file://$PWD/dist/repository --packages dev.parka:...`.
repository: $(JARS)
	@rm -rf dist/repository
	@for artifact in $(PLAIN) $(DROP_IN); do \
	  folder=dist/repository/dev/parka/$$artifact/$(VERSION) && mkdir -p $$folder && \
	  cp dist/$$artifact-$(VERSION).jar $$folder && \
	  sed "s/@ARTIFACT@/$$artifact/; s/@VERSION@/$(VERSION)/" jvm/published-pom.xml > $$folder/$$artifact-$(VERSION).pom \
	  || exit 1; \
	done

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	$(MVN) spotless:check

fmt: $(PYTHON_ENV)
	cargo fmt --all
	$(MVN) spotless:apply
	$(VENV)/bin/ruff format

clean:
	rm -rf build dist jvm/target target
