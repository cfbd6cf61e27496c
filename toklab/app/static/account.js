// Who the visitor is: a guest on someone's own server, or signed in on a Space. See `sign_in.py`.
const GUEST = "You are a guest here, with a public visitor's limits: no paths and no stored token. " +
  "If you started this server, open the link that it printed.";
const POLL = 1500;
const LONGEST_SIGN_IN = 600_000;
let guest = false;
let control;

// The sign-in happens in another tab, which has no way to tell this one.
async function awaitSignIn() {
  const until = Date.now() + LONGEST_SIGN_IN;
  while (!app.user && Date.now() < until) {
    await app.pause(POLL);
    await app.workspace.refresh();
  }
}

function draw({ user, signInAt }) {
  control ??= app.make("span", { className: "tl-account" });
  if (!control.isConnected) document.querySelector(".tl-tools").prepend(control);
  if (control.dataset.state === (user ?? signInAt)) return;
  control.dataset.state = user ?? signInAt;
  const onclick = () => (user ? app.send("sign_out") : (open(app.address(signInAt), "_blank", "noopener"), awaitSignIn()));
  control.replaceChildren(app.make("button", { type: "button", onclick }, user ? `Sign out (${user})` : "Sign in"));
}

app.accountIs = (news) => {
  if (news.guest !== guest) app.say("guest", news.guest ? GUEST : "");
  guest = news.guest;
  app.user = news.user;
  if (news.signInAt) draw(news);
};
