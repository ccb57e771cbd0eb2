package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import qupath.ext.cervipath.Cervipath;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.results.Scan;
import qupath.lib.projects.ProjectImageEntry;

/** Keeps the open project's cached states up to date, off the window's thread. */
final class StateKeeper {
    private static final long PAUSE_AFTER_FAILURE_MS = 20_000;

    private final Session session;
    /** Each is checked once, since that reads a little of its file. */
    private final Set<ProjectImageEntry<BufferedImage>> checked = Collections.newSetFromMap(new WeakHashMap<>());
    private boolean isRunning;
    private boolean isDue;
    private volatile long failedAt;

    private StateKeeper(Session session) {
        this.session = session;
    }

    static void start(Session session) {
        session.onRefresh(new StateKeeper(session)::run);
    }

    private void run() {
        isDue = isRunning;
        if (isRunning || session.project().isEmpty() || System.currentTimeMillis() - failedAt < PAUSE_AFTER_FAILURE_MS) {
            return;
        }
        isRunning = true;
        session.quietly(this::update, done -> finish(), failure -> {
            failedAt = failure.isEmpty() ? 0 : System.currentTimeMillis();
            session.status.report(failure);
            finish();
        });
    }

    private void finish() {
        isRunning = false;
        if (isDue) {
            run();
        }
    }

    private Cervipath update(Cervipath api) {
        var images = api.images();
        for (var entry : images.entries()) {
            try {
                if (checked.add(entry)) {
                    Scan.check(images, entry);
                }
            } catch (CervipathException damaged) {
                // The review says so when the image is opened.
            }
        }
        if (!Engine.needsSetUp()) {
            States.update(images, new Cases(images).list(), api.progress());
        }
        return api;
    }
}
