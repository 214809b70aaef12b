/** Lists descriptors with what Bitcoin Core 31.99 made of them on regtest. A test on a real node checks both lists. */
import { secp256k1 } from "@noble/curves/secp256k1.js";
import { accountKey } from "../../tasks/support/account_key.ts";

const pointOf = (multiple: number) => secp256k1.Point.BASE.multiply(BigInt(multiple));
const list = (count: number, make: (at: number) => string) => Array.from({ length: count }, (_, at) => make(at)).join();

export const [XA, XB, XC] = [1, 2, 3].map(accountKey);
const [A, B, C] = [XA, XB, XC].map((key) => `${key}/0/*`);
/** This is the generator, which is also in the table of its own multiples that derivation uses. */
const FIXED = pointOf(1).toHex();
const X_ONLY = FIXED.slice(2);
const UNCOMPRESSED = pointOf(1).toHex(false);
const HASH_20 = "cd".repeat(20);
const HASH_32 = "ab".repeat(32);

const keys = (count: number, start = 0) => list(count, (at) => `${XA}/${start + at}/*`);
const hexKeys = (count: number) => list(count, (at) => pointOf(at + 2).toHex());
const levels = (count: number) => `${`{pk(${B}),`.repeat(count)}pk(${C})${"}".repeat(count)}`;
/** Returns a script that needs `count` scripts from `make`, and then the last one. */
const all = (count: number, make: (at: number) => string, last: string) =>
  Array.from({ length: count }, (_, at) => `and_v(v:${make(at)},`).join("") + last + ")".repeat(count);
const withOpcodes = (count: number) => `wsh(and_v(v:multi(1,${keys(20, 1)}),${"n".repeat(count - 22)}:pk(${B})))`;
const withWitnessItems = (count: number) =>
  `wsh(${all(4, (at) => `multi(20,${keys(20, 20 * at)})`, `multi(${count - 85},${keys(20, 80)})`)})`;
const withBytes = (count: number) =>
  `wsh(${all(5, (at) => `multi(1,${keys(20, 20 * at)})`, `${"n".repeat(count - 3593)}:multi(1,${keys(5, 100)})`)})`;
const withStackItems = (count: number) => `tr(${A},and_v(v:pk(${B}),multi_a(1,${hexKeys(count - 2)})))`;

/** Each descriptor is followed by its address, at index 300 if it is ranged. */
export const DERIVED: [descriptor: string, address: string][] = [
  [`pkh(${UNCOMPRESSED})`, "mtoKs9V381UAhUia3d7Vb9GNak8Qvmcsme"],
  [`wpkh([D34DB33F/84h/1'/0]${XA}/2147483647/007/*)`, "bcrt1q2sn9wvxkf26hd4t6pw3vsfh25saj6l7qwan37g"],
  [`sh(pk(${A}))`, "2MyWpyCGLcfXBksbS5jZHsoHEwKbBqE3eMF"],
  [`sh(wsh(pkh(${A})))`, "2N8Qm2BokQAeUhgSmyMHTiGEx2uLLgMCrsv"],
  [`sh(multi(1,${UNCOMPRESSED},${A}))`, "2MtsksNqCjek1d8f1v85jT2pNBb6s7Ey16o"],
  [`sh(sortedmulti(2,${A},${FIXED},${XA}/7,${UNCOMPRESSED},${B}))`, "2MspEAwh3gYKzjUNjSPwQz53ZCqQ7RzGgjR"],
  [`sh(multi(15,${keys(15)}))`, "2NEZLTN7cWVHMyTDtswQjmDCKi5Mc8p3bot"],
  [`wsh(multi(17,${keys(20)}))`, "bcrt1q6gnqfwsv9u2pelz9l5nvsx9a5quadxy99g4vf9y723fy3fawflssde8zln"],
  [`sh(wsh(sortedmulti(20,${keys(20)})))`, "2Mv7M8UnLQ3L3cQAGDTJ7ir7BXixkcixZib"],
  [`wsh(multi(2,${A},${A}))`, "bcrt1qrrxjhmgcyz8vdakcz6626r0uqwpw5dv3h7u887v90j3kc7nd4cks8l5d2q"],
  [`wsh(c:or_i(pk_h(${A}),pk_k(${B})))`, "bcrt1q2g50g39u2h0p73yuv33xjv79j2958j6x6g4yf87nrazvkzwzsfusz38mhz"],
  [
    `wsh(or_d(pk(${A}),and_v(v:pkh(${B}),and_v(v:sha256(${HASH_32}),older(144)))))`,
    "bcrt1q6zktdnc3f3838exalcnmkcq6767r4cglgy69namxp5gesg6899tsvnghjg",
  ],
  [
    `wsh(and_b(pk(${A}),a:and_b(hash256(${HASH_32}),s:ripemd160(${HASH_20}))))`,
    "bcrt1qq49rkhqk7khg9m2pxretsvt7r07g4f5rsrvujsaympru560wlz7s9eq2tr",
  ],
  [
    `wsh(andor(pk(${A}),hash160(${HASH_20}),and_n(pk(${B}),after(2147483647))))`,
    "bcrt1qwy7v83ngtlwpcxre2t5sfc6kwjstjnntwsnxm83sljg9hrzdnwrsup404x",
  ],
  [`wsh(t:or_c(pk(${A}),v:multi(1,${B},${C})))`, "bcrt1q8mv4rvztpa46hr6degzn56p5hm76x0a0ncjvp6lr070edturydxqz3dm4a"],
  [
    `wsh(or_b(j:and_v(v:pk(${A}),n:older(16)),au:and_v(v:pk(${B}),1)))`,
    "bcrt1qfhwygh0jwptzvf05wrqv0selk5wx8p2tade39us9hpq6fgrcnk7sfqyr4x",
  ],
  [
    `wsh(and_v(v:thresh(2,pk(${A}),s:pk(${B}),sln:older(32768)),or_i(0,after(128))))`,
    "bcrt1qppuwl6qucc3jm3mvf2nge9xvvm85hqpejcqn7aes3pq9upgf7yfsux6xga",
  ],
  [
    `wsh(or_i(and_v(v:pk(${A}),older(4194305)),and_v(v:pk(${B}),older(17))))`,
    "bcrt1q4aczzzt2uuslxsq2lsvup66xu0vfuhpd9wa4na5202kdn2pt7gwslz48hq",
  ],
  [withOpcodes(201), "bcrt1qa7upeart3l7p8atqqah5ncr2n57n8dya0et6a6vdfk88gmjy8vps956qac"],
  [withWitnessItems(100), "bcrt1qhl73j7jxtjzqxg6rfy6q55axf3rwqlhjerus6qe839unr0g0xslqtkj3mu"],
  [withBytes(3600), "bcrt1q2xhc0fh9w6jkh4djat9vufhsyeau0spn0pmakj3g7n4pfsdnksnqvh4mnn"],
  [withStackItems(1000), "bcrt1pd72x3g5stu6gxrvay7quv487nens92th6zwfrqkftxyr5pvmutdsrxuv25"],
  [`tr(${A},pkh(${B}))`, "bcrt1py5m0l4njng32qdy6v48yug283zvp7nh7msvt8ysavfavtd792uuqqr7877"],
  [
    `tr(${A},thresh(2,pk(${B}),s:pk(${C}),sdv:older(9)))`,
    "bcrt1prpkhazx6j8zcevawvhvy2vfgtc7dcgcllt5wle4nwxg3jv4jq5hqk7286g",
  ],
  [
    `tr(${X_ONLY},{pk(${A}),{sortedmulti_a(2,${C},${X_ONLY},${A}),and_v(v:multi_a(1,${A},${B}),older(9))}})`,
    "bcrt1prxsdlpcnk0npg9y533tng28k6rhupcfsqwfc948nj4hvqp7hkl7s3sdxfv",
  ],
  [`tr(${A},multi_a(500,${hexKeys(999)}))`, "bcrt1p9tjqzcusncnm0767x928kyrx9pp2zg5hzgh29dtyq64ca4xetr3svpwfwa"],
  [
    `tr(${A},${all(900, (at) => `pk(${pointOf(at + 2).toHex()})`, "older(1)")})`,
    "bcrt1pdeep9tmhzg0vc0lhv3sslzgze2e60c6kx4w44sw35ue0cfxy5vhqhupf6p",
  ],
  [`tr(${A},${levels(128)})`, "bcrt1p650etc8crwtjsyg45u27sehzct449afxxpqnn6zq7p8ew9eyjatq2ylknh"],
  [`rawtr(${A})`, "bcrt1pyy48ayf454ma7puds8cwxwda94z000ekmug3ux65vy7t9ckhf7zs2kll06"],
  [`rawtr(${X_ONLY})`, "bcrt1p0xlxvlhemja6c4dqv22uapctqupfhlxm9h8z3k2e72q4k9hcz7vqc8gma6"],
  [`rawtr(musig(${hexKeys(3)}))`, "bcrt1palzxv6tsrxhtyt4npws0k3yze35kfg0j57kkpa4zqdlz833duwxqc9zetf"],
  [`tr(musig(${C},${FIXED},${A},${A}))`, "bcrt1p8epkfetj6u3c8v6jqr9frp59yhvv3gu44vg50h6yrddzeds9d54q2yh9ef"],
  [
    `tr(musig(${XA}/1,${XB})/5/*,{pkh(musig(${XB},${XC})/*),multi_a(1,musig(${A},${B}),${C})})`,
    "bcrt1pwgasnz3p7cme0c79z3qkrf7p63av2ehlmy05h4tlzatuxm864cvqa6yyh8",
  ],
  [`raw(a914${HASH_20}87)`, "2NC1R47heBd4NjaTcpNUSz2faFxpitBFAzA"],
  ["raw(51024E73)", "bcrt1pfeesnyr2tx"],
  ["addr(BCRT1PFEESNYR2TX)", "bcrt1pfeesnyr2tx"],
];

/** Each descriptor is followed by our reason for refusing it. */
export const REFUSED: [descriptor: string, reason: RegExp][] = [
  [`wpkh(${XA}/<0>/*)`, /not valid: a step in <> needs two or more numbers/],
  [`wpkh(${XA}/<1;1>/*)`, /not valid: a step in <> has the same number twice/],
  [`wpkh(${XA}/<1;01>/*)`, /same number twice/],
  [`wpkh(${XA}/<0;1>/<2;3>)`, /only one step in <>/],
  [`wsh(multi(1,${XA}/<0;1>,${XB}/<0;1;2>))`, /different numbers of paths/],
  [`wpkh(${XA}/*/*)`, /path must end at its \*/],
  [`wpkh(${XA}/*/0)`, /path must end at its \*/],
  [`wpkh(${XA}/2147483648)`, /number below 2\^31/],
  [`wpkh(${XA}/0/*h)`, /hardened step/],
  [`wpkh(${XA}${"/0".repeat(256)})`, /depth of 255/],
  [`wpkh([d34db33]${A})`, /origin must be 8 hex digits/],
  [`wpkh(${XA.slice(0, -1)})`, /has 110 characters, not 111/],
  [`wpkh(${FIXED}/0)`, /key in hex cannot be followed by a path/],
  [`wpkh(02${"00".repeat(32)})`, /not a point on the curve/],
  [`pkh(06${UNCOMPRESSED.slice(2)})`, /65 that start with 04/],
  [`wpkh(${UNCOMPRESSED})`, /wpkh\(\) cannot hold an uncompressed key/],
  [`wsh(pk(${X_ONLY}))`, /key of 32 bytes is for tr\(\)/],
  ["wpkh()", /a key is expected \(at character 6\)/],
  ["wpkh(alice)", /must be in hex or be an extended public key/],
  [`wpkh(${A},${B})`, /wpkh\(\) takes 1 argument, and has 2/],
  [`wpkh(${A}`, /ends before a closing "\)"/],
  [`wpkh(${A}))`, /more text follows its end \(at character 122\)/],
  [`tr(${A},{pk(${B}),pk(${C})))`, /"," or "}" is expected/],
  [`wsh(${A})`, /a script function is expected/],
  [`sp(${A})`, /not supported: sp\(\) is an unknown function/],
  [`pk(${A})`, /not supported: pk\(\) by itself holds coins that have no address/],
  [`multi(1,${A},${B})`, /multi\(\) by itself holds coins that have no address/],
  ["raw(6a00)", /script in raw\(\) holds coins that have no address/],
  ["raw(6a0)", /raw\(\) takes whole bytes in hex/],
  ["addr(bcrt1pfeesnyr2tz)", /does not hold an address/],
  ["addr(bc1pfeessrawgf)", /for mainnet, not for regtest/],
  [`sh(tr(${A}))`, /tr\(\) cannot be inside another function/],
  [`wsh(wpkh(${A}))`, /wpkh\(\) can only be outermost or directly inside sh\(\)/],
  [`sh(and_v(v:pk(${A}),older(1)))`, /and_v\(\) is miniscript, which can only be inside wsh\(\) or tr\(\)/],
  [`wsh(multi(1,${keys(21)}))`, /from 1 to 20 keys, and has 21/],
  [`tr(${A},multi_a(1,${hexKeys(1000)}))`, /from 1 to 999 keys, and has 1000/],
  [`sh(multi(1,${keys(16)}))`, /547 bytes, and the limit is 520/],
  [`wsh(multi(3,${A},${B}))`, /number in multi\(\) must be from 1 to 2/],
  [`wsh(multi_a(1,${A}))`, /multi_a\(\) can only be inside tr\(\)/],
  [`tr(${A},multi(1,${B}))`, /tr\(\) takes multi_a\(\) in place of multi\(\)/],
  [`wsh(and_v(v:sortedmulti(1,${A}),older(1)))`, /sortedmulti\(\) can only be directly inside/],
  [`tr(${A},pk(${B}),pk(${C}))`, /at most one script/],
  [`tr(${A},{pk(${B})})`, /exactly two branches/],
  [`tr(${A},${levels(129)})`, /at most 128 levels/],
  [`wpkh(musig(${A},${B}))`, /musig\(\) can only be a key of tr\(\) or rawtr\(\)/],
  [`tr(musig(${A},${B})/0)`, /only if all its keys are extended keys with no \*/],
  [`tr(musig(${XA},${FIXED})/0)`, /only if all its keys are extended keys/],
  [`tr(musig(${XA}/<0;1>,${XB})/<2;3>)`, /both inside it and after it/],
  [`tr(${A},and_v(v:multi_a(1,musig(${B},${C})),older(1)))`, /not supported: .* only if that is a whole leaf/],
  [`wsh(and_v(v:pk(${A}),older(0)))`, /number in older\(\) must be from 1 to 2,147,483,647/],
  [`wsh(and_v(v:pk(${A}),sha256(${HASH_20})))`, /sha256\(\) takes 32 bytes in hex/],
  [`wsh(x:pk(${A}))`, /x: is not a miniscript wrapper/],
  [`wsh(t:v:pk(${A}))`, /before a single colon/],
  [`wsh(and_v(pk(${A}),pk(${B})))`, /argument 1 of and_v\(\) must have the miniscript type V /],
  [`wsh(thresh(2,pk(${B}),s:pk(${C}),sdv:older(9)))`, /argument 3 of thresh\(\) must have the miniscript type Wdu/],
  [`wsh(or_i(pk(${A}),pk_k(${B})))`, /branches of or_i\(\) must have the same miniscript type/],
  [`wsh(v:pk(${A}))`, /type B, not V/],
  [`wsh(or_d(pk(${A}),older(1)))`, /can be spent without a signature/],
  [`wsh(and_v(v:pk(${A}),0))`, /can never be spent/],
  [`wsh(and_v(v:pk(${A}),or_i(older(1),older(2))))`, /or_i\(\) is malleable/],
  [`wsh(and_v(v:pk(${A}),and_v(v:after(1),after(500000000))))`, /mixes timelocks/],
  [`wsh(or_d(pk(${A}),pk(${XA}/0/0)))`, /same key twice/],
  [withOpcodes(202), /202 opcodes, and the limit is 201/],
  [withWitnessItems(101), /101 witness items, and the limit is 100/],
  [withBytes(3601), /3,601 bytes, and the limit is 3,600/],
  [withStackItems(1001), /1,001 stack items, and the limit is 1,000/],
];
