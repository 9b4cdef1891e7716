use std::fs;

use super::{SAVE, Team};
use crate::support::Output;

/// Sets every family to one that is wider than the default, so that targets move.
const OTHER_FONTS: &str = r#"<fontconfig>
  <include>/etc/fonts/fonts.conf</include>
  <match target="font"><edit name="hintstyle" mode="assign"><const>hintfull</const></edit></match>
  <match target="pattern"><edit name="family" mode="assign_replace" binding="strong"><string>Liberation Mono</string></edit></match>
</fontconfig>"#;

#[tokio::test]
async fn learning_excuses_what_varies_by_itself_and_nothing_else() {
    let team = Team::new().await;
    let noise = "fetch('/api/stock/' + Math.floor(Math.random() * 1e9));
        const letter = () => String.fromCharCode(97 + Math.random() * 26);
        advert.textContent = 'Buy ' + Array.from({ length: 8 }, letter).join('');
        document.querySelector('b').textContent = Math.floor(Math.random() * 1e9);
        document.querySelector('p').textContent = 'Updated ' + new Date().toISOString();";
    let noisy = ("fetch('/api/stock');", noise);
    team.deploy(&[noisy]);
    team.record(SAVE, "/ --name save").await;
    assert_eq!(team.verdict("check").await, "changed");

    team.project.write("reenact.toml", "# Ours\nsetup = 'echo up >> ran'\n");
    team.project.run("check --learn").await.exits(0).says("Added 4 ignore rules");
    let rules = fs::read_to_string(team.project.path("reenact.toml")).unwrap();
    for rule in ["# Ours", "Updated ({date})", r"code is (\d+)", r"stock/(\d+)", "#advert"] {
        assert!(rules.contains(rule), "{rule} is not in {rules}");
    }
    assert!(fs::read_to_string(team.project.path("ran")).unwrap().lines().count() > 2);
    team.deploy(&[noisy, ("18.00", "19.00")]);
    team.project.run("check").await.exits(1).says("+ Total 19.00");

    team.deploy(&[noisy, ("Gift wrap", "Gift card"), ("'Saved';", "'Saved'; throw Error('at ' + Date.now());")]);
    team.project.run("check --learn").await.exits(1).says("Gift card").says("uncaught error");
    assert_eq!(fs::read_to_string(team.project.path("reenact.toml")).unwrap(), rules);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn under_other_fonts_targets_are_followed_and_pixels_are_still_checked() {
    let team = Team::new().await;
    team.record(&format!("{SAVE}\nclick \"Delete\"\nclick \"Archive\" #2"), "/ --name save").await;
    let writes = team.desk.take_writes();
    team.project.write("fonts.conf", OTHER_FONTS);
    let elsewhere = async |arguments: &str| {
        Output::of(team.project.command(arguments).env("FONTCONFIG_FILE", team.project.path("fonts.conf"))).await
    };

    elsewhere("replay").await.exits(0).says("healed").says("the fonts differ");
    elsewhere("check").await.exits(0).says("compared with a replay on this machine");
    assert_eq!(team.desk.take_writes(), writes);
    team.deploy(&[("#333", "#555")]);
    elsewhere("check").await.exits(1).says("pixels in");
    team.project.run("accept").await.exits(0).says("Accepted save");
    elsewhere("replay").await.exits(0).says("identical: 6 steps");
}
