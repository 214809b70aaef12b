/** Preloaded, it refuses what REFUSED lists, as shared folders and FAT disks do. */
const refused = Deno.env.get("REFUSED").split(",");
const refuse = (text: string, code: string) => {
  throw Object.assign(new Error(text), { code });
};

if (refused.includes("links")) {
  Deno.symlinkSync = () => refuse("Operation not permitted (os error 1): symlink", "EPERM");
}
if (refused.includes("locks")) {
  Deno.FsFile.prototype.tryLockSync = () => refuse("No locks available (os error 37)", "ENOLCK");
}
if (refused.includes("modes")) {
  Deno.chmodSync = Deno.chownSync = () => refuse("Operation not supported (os error 95)", "ENOTSUP");
}
if (refused.includes("folder sync")) {
  const { sync } = Deno.FsFile.prototype;
  Deno.FsFile.prototype.sync = async function () {
    return (await this.stat()).isDirectory ? refuse("Invalid argument (os error 22)", "EINVAL") : sync.call(this);
  };
}
if (refused.includes("removal")) {
  const { removeSync } = Deno;
  Deno.removeSync = (path, options) =>
    /index\.sqlite\.\w{16}$/.test(path)
      ? refuse("Device or resource busy (os error 16)", "EBUSY")
      : removeSync(path, options);
}
