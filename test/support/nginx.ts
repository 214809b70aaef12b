import { CHECKOUT, debianProgram, freePort } from "../../tasks/support/process.ts";
import { scratch, until } from "./fixtures.ts";

const [MANUAL_BLOCK] = /^location \/census\/ \{[^}]*/m.exec(Deno.readTextFileSync(`${CHECKOUT}/docs/web.md`));

/** Debian's nginx, which passes `/census/` on to `target` as the manual says. */
export async function reverseProxy(target: string) {
  const [folder, port] = [scratch(), freePort()];
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) =>
    `${name}_temp_path ${folder.at(name)};`
  );
  const configuration = folder.write(
    "nginx.conf",
    `daemon off; master_process off; pid ${folder.at("pid")}; events {}
    http {
      access_log off; ${paths.join(" ")}
      server { listen 127.0.0.1:${port}; ${
      MANUAL_BLOCK.replace("http://127.0.0.1:8380", target)
    } proxy_buffering off; } }
    }`,
  );
  const program = await debianProgram("nginx", "nginx-light");
  const child = new Deno.Command(program, { args: ["-e", folder.at("log"), "-c", configuration] }).spawn();
  await until(() => Deno.connect({ hostname: "127.0.0.1", port }).then((each) => (each.close(), true), () => false));
  return {
    url: `http://127.0.0.1:${port}/census/`,
    async [Symbol.asyncDispose]() {
      await child[Symbol.asyncDispose]();
      folder[Symbol.dispose]();
    },
  };
}
