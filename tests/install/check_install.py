"""The release files, and each way of installing. `make test-install` names this file.

Each install goes into overlays of /usr, /etc and /var that only its own processes see.
"""

import re
import subprocess

import pytest
from paths import BUILD, ROOT

ARCHES = ["amd64", "arm64"]
OVERLAYS = """set -eu
mount -t tmpfs none "$PWD" && cd "$PWD"
for directory in usr etc var; do
  mkdir "$directory" "$directory.work"
  layers=lowerdir=/$directory,upperdir=$PWD/$directory,workdir=$PWD/$directory.work
  mount -t overlay none -o "$layers" "/$directory"
done
"""
USE = f"""
export LD_LIBRARY_PATH={BUILD}/sim
LD_PRELOAD=libcudaguard.so {BUILD}/testkernels/static13 kernel=ids block=64,64 launch 2>&1
cudaguard run --repair retile -- {BUILD}/testkernels/static13 kernel=ids block=64,64 launch 2>&1
echo 'int main() {{ puts(cudaguard_version()); }}' |
  cc -include stdio.h -include cudaguard.h -x c - $(pkg-config --cflags --libs cudaguard) -o version
test "$(./version)" = "$(pkg-config --modversion cudaguard)"
"""


def run_checked(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_release_file(pattern):
    (path,) = (BUILD / "dist").glob(pattern)
    return path


def check_install(install, remove, directory):
    script = f"{OVERLAYS}{install}{USE}{remove}\n" + 'echo "left: $(find usr -type f)"'
    env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin"}
    output = run_checked("unshare", "--mount", "sh", "-c", script, cwd=directory, env=env)
    assert "error[block-threads]: kernel did not run: ids(" in output
    assert re.search(r"at .* \(runtime_launches.c:\d+\)", output)
    assert "launch error=0 sync=0 wrong=0" in output
    assert output.endswith("left: \n")


def test_deb(tmp_path):
    check_install(f"dpkg -i {find_release_file('*_amd64.deb')}", "dpkg -P cudaguard", tmp_path)


def test_clone(tmp_path):
    install = f"git clone -q file://{ROOT} clone && make -s -j2 -C clone install CFLAGS='-O0 -g'"
    check_install(install, "make -s -C clone uninstall", tmp_path)


def test_tarball_works_wherever_it_is_unpacked(tmp_path):
    run_checked(
        "tar", "-xf", find_release_file("*-amd64.tar.gz"), "--strip-components=1", cwd=tmp_path
    )
    preload = run_checked(tmp_path / "bin/cudaguard", "run", "--", "printenv", "LD_PRELOAD")
    assert preload.startswith(str(tmp_path))


def test_install_honours_prefix_and_destdir(tmp_path):
    stage = tmp_path / "a stage"
    run_checked(
        "make", "-C", ROOT, f"BUILD={BUILD}", "install", f"DESTDIR={stage}", "PREFIX=/opt/x"
    )
    assert {path.name for path in (stage / "opt/x").iterdir()} == {"bin", "include", "lib", "share"}
    assert "libdir=/opt/x/lib\n" in (stage / "opt/x/lib/pkgconfig/cudaguard.pc").read_text()


@pytest.mark.parametrize("arch", ARCHES)
def test_lintian_reports_nothing(arch):
    output = run_checked(
        "lintian", "--fail-on", "error,warning", find_release_file(f"*_{arch}.deb")
    )
    assert not re.search("^[EW]:", output, re.M)


@pytest.mark.parametrize("arch", ARCHES)
def test_needs_no_glibc_newer_than_declared(arch, tmp_path):
    run_checked("dpkg-deb", "--extract", find_release_file(f"*_{arch}.deb"), tmp_path)
    binaries = [tmp_path / "usr/bin/cudaguard", *tmp_path.glob("usr/lib/*/libcudaguard.so")]
    versions = re.findall(r"GLIBC_2\.(\d+)", run_checked("readelf", "--version-info", *binaries))
    assert len(binaries) == 2 and max(map(int, versions)) <= 17


@pytest.mark.parametrize("arch", ARCHES)
def test_deb_declares_the_sources_of_its_static_libraries(arch):
    field = run_checked("dpkg-deb", "--field", find_release_file(f"*_{arch}.deb"), "Built-Using")
    sources = set(re.findall(r"(\S+) \(= \S+\)", field))
    assert sources >= {"libarchive", "libzstd", "lz4", "yajl", "zlib"} and "cmocka" not in sources
