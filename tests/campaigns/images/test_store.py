import subprocess
import sys
from datetime import timedelta

import httpx
import pytest

from campaigns.images import store
from campaigns.images.guessing import guess_for_next_upload
from campaigns.images.store import image_bytes, image_path, produce, store_image
from campaigns.images.uploads import uploaded_image
from tests.campaigns.images.pictures import jpeg, opened
from tests.harness.driver import wait_until


def upload(postroom, name="new.jpg", **options):
    postroom.run("image", "upload", postroom.write(name, jpeg(**{"seed": name} | options)))
    return uploaded_image(postroom.db, name)


def renditions(postroom, name="new.jpg"):
    return {each["name"]: each["renditions"] for each in postroom.json("image", "list")}[name]


def test_a_rendition_has_twice_the_shown_width_and_is_never_enlarged(db):
    image = store_image(db, "a.jpg", jpeg(1600, 1200))
    produce(db, image, [536, 900, None])
    for shown, size in {536: (1072, 804), 900: (1600, 1200), None: (1600, 1200)}.items():
        assert opened(image_bytes(db, image, shown)).size == size
        assert image_path(image, shown) == f"/i/{image.digest[:32]}/{size[0]}.jpg"


def test_a_large_photo_of_unknown_width_is_capped(db):
    image = store_image(db, "a.jpg", jpeg(4000, 1000))
    assert (image.width, image.height) == (4000, 1000)
    assert opened(image_bytes(db, image, None)).size == (2048, 512)


def test_nothing_is_resized_twice_or_for_embedding(db, monkeypatch):
    image = store_image(db, "a.jpg", jpeg())
    produce(db, image, [300])
    monkeypatch.delattr(store, "convert")
    assert store_image(db, "b.jpg", jpeg()) == image
    produce(db, image, [300, None])
    assert opened(image_bytes(db, image, 100)).width == 600


def test_pillow_stays_out_of_postrooms_own_process():
    code = "import sys, campaigns.images.guessing, campaigns.images.showing; print(*sys.modules)"
    assert "PIL" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_readers_get_renditions_and_cause_no_resize(postroom, db):
    image = upload(postroom, comment="at home")
    produce(db, image, [300])
    postroom.run("image", "delete", "new.jpg", "--yes")
    path = image_path(image, 300)
    with postroom.serving() as address, httpx.Client(base_url=address) as web:
        exact = web.get(path)
        assert opened(exact.content).width == 600
        assert exact.headers["content-type"] == "image/jpeg"
        assert exact.headers["x-content-type-options"] == "nosniff"
        assert "immutable" in exact.headers["cache-control"]
        assert web.head(path).headers["content-length"] == str(len(exact.content))
        assert web.get(path, headers={"If-None-Match": exact.headers["etag"]}).status_code == 304

        for asked, served in {1: 600, 599: 600, 601: 1600, 99999: 1600}.items():
            near = web.get(path.replace("/600.", f"/{asked}."))
            assert opened(near.content).width == served
            assert near.headers["cache-control"] == "public, max-age=300"
            assert b"at home" not in near.content

        folder = path.removesuffix("600.jpg")
        wrong = [folder + file for file in ("600.png", "0.jpg", "9" * 30 + ".jpg", "%00", "")]
        for each in [*wrong, f"/i/{'0' * 32}/600.jpg", "/i/%00/600.jpg"]:
            assert web.get(each).status_code == 404
    assert postroom.value("SELECT count(*) FROM rendition") == 2


def test_an_upload_is_replaced_and_deleted_by_name(postroom, db):
    upload(postroom, "logo.jpg", width=100)
    postroom.run("image", "upload", postroom.write("b.jpg", jpeg(200, 50)), "--name", "logo.jpg")
    assert uploaded_image(db, "logo.jpg").width == 200
    assert "200 × 50" in postroom.run("image", "list").stdout
    assert 'Did you mean "logo.jpg"?' in postroom.refusal("image", "delete", "lgo.jpg", "--yes")
    assert "--yes" in postroom.refusal("image", "delete", "logo.jpg")
    postroom.run("image", "delete", "logo.jpg", "--yes")
    assert postroom.json("image", "list") == []


def test_a_name_finds_its_upload_however_its_accents_are_composed(postroom, db):
    image = upload(postroom, "cafe\u0301.jpg", width=100)
    assert image and uploaded_image(db, "caf\u00e9.jpg") == image


@pytest.mark.parametrize(
    ("more", "told"),
    [
        (["notes.txt"], "notes.txt is not a JPEG, PNG, GIF or WebP image"),
        (["missing.png"], "Cannot read missing.png"),
        (["a.jpg"], 'Two files are called "a.jpg"'),
        (["notes.txt", "--name", "x"], "--name is for a single file"),
        (["--name", "../a.jpg"], "cannot be the name of an image"),
    ],
)
def test_a_refused_upload_stores_nothing(postroom, monkeypatch, more, told):
    postroom.write("notes.txt", "Hello")
    monkeypatch.chdir(postroom.write("a.jpg", jpeg(20, 20)).parent)
    assert told in postroom.refusal("image", "upload", "a.jpg", *more)
    assert postroom.value("SELECT count(*) FROM stored_file") == 0


def test_guesses_follow_a_tenth_of_the_images_and_do_not_count_themselves(postroom, db):
    small = [store_image(db, "a.jpg", jpeg(20, 20, seed)) for seed in range(9)]
    produce(db, small[0], [300])
    first = upload(postroom, "first.jpg")
    assert guess_for_next_upload(db) and not guess_for_next_upload(db)
    assert renditions(postroom, "first.jpg") == [600, 1600]  # One in ten.

    upload(postroom, "second.jpg")
    guess_for_next_upload(db)
    assert renditions(postroom, "second.jpg") == [1600]  # One in eleven, beside the guess.

    produce(db, first, [300])
    upload(postroom, "third.jpg")
    guess_for_next_upload(db)
    assert renditions(postroom, "third.jpg") == [600, 1600]  # Two in twelve.


def test_a_failing_image_is_given_up_and_holds_up_no_other(postroom, db):
    produce(db, store_image(db, "a.jpg", jpeg(20, 20)), [300])
    broken = upload(postroom, "broken.jpg")
    db.execute("UPDATE stored_file SET data = 'rot' WHERE digest = %s", [broken.digest])
    upload(postroom)
    tries = []
    for _ in range(4):
        tries.append(sum(iter(lambda: guess_for_next_upload(db), False)))
        postroom.move_clock(timedelta(hours=1))
    assert tries == [2, 1, 1, 0]
    assert renditions(postroom) == [600, 1600]


def test_two_workers_share_the_uploads_and_go_on_sending(postroom, db):
    produce(db, store_image(db, "a.jpg", jpeg(20, 20)), [300])
    workers = [postroom.start_worker(), postroom.start_worker()]
    names = [f"{number}.jpg" for number in range(4)]
    postroom.run("image", "upload", *(postroom.write(name, jpeg(seed=name)) for name in names))
    postroom.schedule_campaign(["ada@example.org"])
    wait_until(lambda: not postroom.value("SELECT count(guess_at) FROM upload"))
    wait_until(lambda: postroom.totals() == {"sent": 1})
    assert [renditions(postroom, name) for name in names] == [[600, 1600]] * 4
    assert postroom.value("SELECT max(attempts) FROM upload") == 1
    for worker in workers:
        worker.terminate()
        assert worker.wait(10) == 0
