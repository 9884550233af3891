//go:build linux && projects

package e2e

import (
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestPlansOnMoreProjects(t *testing.T) {
	dsh := projectsDSH(t, lab.Yarn, lab.Bun, lab.Poetry, lab.Gradle, lab.Cargo)
	for _, p := range []project{
		yarnProject("yarn-node-modules", "node_modules"),
		yarnProject("yarn-pnp", ".pnp.cjs", ".pnp.loader.mjs"),
		bunProject,
		pipInsideProject(), pipProject("pip-outside", "../environment"), poetryProject,
		cargoProject, mavenProject, gradleProject,
	} {
		p.tryPlans(t, dsh)
	}
}

func yarnProject(name string, installed ...string) project {
	return project{
		name:         name,
		sources:      []string{"workspaces", name},
		create:       "touch yarn.lock; yarn install",
		install:      "yarn install --immutable",
		check:        "yarn test",
		link:         installed,
		setup:        "yarn install --immutable",
		dependencies: ".yarn " + strings.Join(installed, " "),
		edits:        javaScriptEdits("index.js", `import { test } from "node:test"`),
		add:          "yarn workspace @shop/shop add ms@2.1.3",
		remove:       "yarn workspace @shop/shop remove escape-html",
	}
}

var bunProject = project{
	name:         "bun",
	sources:      []string{"workspaces"},
	create:       "bun install",
	install:      "bun install --frozen-lockfile",
	check:        "bun run test",
	link:         []string{"node_modules", "packages/shop/node_modules"},
	setup:        "bun install --frozen-lockfile",
	dependencies: "node_modules packages/shop/node_modules",
	edits:        javaScriptEdits("index.js", `import { test } from "node:test"`),
	add:          "bun add --cwd packages/shop ms@2.1.3",
	remove:       "bun remove --cwd packages/shop escape-html",
}

// The check names no environment, so it finds pytest only by the user's activation.
func pipProject(name, environment string) project {
	return project{
		name:         name,
		sources:      []string{"python"},
		install:      "python3 -m venv " + environment + " && " + environment + "/bin/pip install -q -e .",
		activate:     ". " + environment + "/bin/activate",
		check:        "pytest -q",
		setup:        "pip install -q -e .",
		dependencies: environment,
		edits:        pythonEdits,
		add:          `sed -i '/^dependencies/a "idna==3.10",' pyproject.toml; pip install -q -e .`,
		remove:       "sed -i /six==/d pyproject.toml",
	}
}

func pipInsideProject() project {
	p := pipProject("pip-inside", ".venv")
	p.link = []string{".venv"}
	p.setup = "python3 -m venv --clear .venv && .venv/bin/pip install -q -e ."
	return p
}

// Poetry keeps the environment in the user's cache, so there is nothing to link.
var poetryProject = project{
	name:         "poetry",
	sources:      []string{"python"},
	install:      "poetry sync",
	check:        "poetry run pytest -q",
	setup:        "poetry sync",
	dependencies: "$(poetry env info --path)",
	edits:        pythonEdits,
	add:          "poetry add idna==3.10",
	remove:       "poetry remove six",
}

var cargoProject = project{
	name:         "cargo",
	sources:      []string{"cargo"},
	create:       "cargo fetch",
	install:      "cargo fetch --locked",
	check:        "cargo test -q",
	link:         []string{"target"},
	setup:        "cargo fetch --locked",
	dependencies: "target ~/.cargo/registry/src/*/itoa-*",
	edits: edits{
		sound: `echo 'pub fn half(price: u32) -> u32 { price / 2 }' >> src/lib.rs
			echo '#[test] fn half() { assert_eq!(shop::half(4), 2) }' > tests/half.rs`,
		breaking: `sed -i 's/price \* count/price + count/' src/lib.rs`,
		useAdded: `echo '#[test] fn added() { assert_eq!(hex::encode("a"), "61") }' > tests/added.rs`,
		missing:  "itoa",
	},
	add:    "cargo add hex@=0.4.3",
	remove: "cargo remove itoa",
}

var mavenProject = project{
	name:         "maven",
	sources:      []string{"java", "maven"},
	install:      "mvn -B -q test-compile",
	check:        "mvn -B -q test",
	link:         []string{"target"},
	setup:        "mvn -B -q validate",
	dependencies: "target ~/.m2/repository/commons-codec/commons-codec/1.17.1",
	edits:        javaEdits,
	add: `sed -i '/<dependencies>/a <dependency><groupId>commons-cli</groupId>` +
		`<artifactId>commons-cli</artifactId><version>1.9.0</version></dependency>' pom.xml`,
	remove: "sed -i /commons-codec/d pom.xml",
}

var gradleProject = project{
	name:         "gradle",
	sources:      []string{"java", "gradle"},
	install:      "true", // the build fetches what it needs
	check:        "gradle -q test",
	link:         []string{".gradle"},
	setup:        "gradle -q classes",
	dependencies: ".gradle build ~/.gradle/caches/modules-2/files-2.1/commons-codec",
	edits:        javaEdits,
	add:          `sed -i "/^dependencies/a implementation 'commons-cli:commons-cli:1.9.0'" build.gradle`,
	remove:       "sed -i /commons-codec/d build.gradle",
}

var javaEdits = edits{
	sound: `sed -i '/^class Core/a static int half(int price) { return price / 2; }' src/main/java/Core.java
		echo 'public class HalfTest { @org.junit.Test public void half() { Core.half(4); } }' > src/test/java/HalfTest.java`,
	breaking: `sed -i 's/price \* count/price + count/' src/main/java/Core.java`,
	useAdded: `echo 'public class AddedTest { @org.junit.Test public void added() { new org.apache.commons.cli.Options(); } }' \
		> src/test/java/AddedTest.java`,
	missing: "org.apache.commons.codec",
}
